import { Client as StatelessClient } from '@modelcontextprotocol/client';
import { StdioClientTransport as StatelessTransport } from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';

// The newer client needs this, and Debian 12's Node.js lacks it.
if (![].toReversed) Object.defineProperty(Array.prototype, 'toReversed', { value() { return [...this].reverse(); } });

/** The official client. `stateless` picks revision 2026-07-28, and `answer` plays the human in a dialog. */
export async function connect(world, { stateless = false, answer, command = ['cordon', 'mcp'] } = {}) {
  const options = { capabilities: answer ? { elicitation: { form: {} } } : {}, versionNegotiation: { mode: { pin: '2026-07-28' } } };
  const client = new (stateless ? StatelessClient : Client)({ name: 'test', version: '1' }, options);
  if (answer) client.setRequestHandler(stateless ? 'elicitation/create' : ElicitRequestSchema, ({ params }) => answer(params));
  const server = { command: command[0], args: command.slice(1), env: world.env, cwd: world.project };
  await client.connect(new (stateless ? StatelessTransport : StdioClientTransport)(server));
  world.afterwards(() => client.close());
  // From here on the client checks results against the output schemas.
  const { tools } = await client.listTools();
  const call = async (name, input, more) => {
    const result = await client.callTool({ name, arguments: input }, ...(stateless ? [more] : [undefined, more]));
    return { ...result.structuredContent, text: result.content[0].text, failed: result.isError === true };
  };
  return { tools, call, run: (line, more) => call('run', { command: line, ...more }) };
}
