// What Cordon adds to a tool call in the real Claude Code: the time from one request to the mock model to the next.

import { ClaudeWorld } from '../hosts/support/claude.js';
import { median, report } from './measure.js';

const ROUNDS = 24;
const CALLS_IN_A_TURN = 11;

/**
 * No two calls are alike, because the client does not read a file again that has not changed.
 * @type {Record<string, (world: ClaudeWorld, number: number) => object>}
 */
const INPUTS = {
  Bash: () => ({ command: 'true' }),
  Read: (world, number) => ({ file_path: world.path(`read/${number}`) }),
  Write: (world, number) => ({ file_path: world.path(`written/${number}`), content: `${number}\n` }),
};

/**
 * Hooks that do nothing, and a second shell for each command: what any plugin pays that attaches as Cordon does.
 * @param {ClaudeWorld} world
 */
function attachNothing(world) {
  const line = '[ "${first-}" = $$ ] || exec "$BASH" -c "first=\\$\\$; $BASH_EXECUTION_STRING"';
  world.write('~/line', `${line}\n`);
  const hook = (command, ...args) => [{ hooks: [{ type: 'command', command, args }] }];
  const SessionStart = hook('/bin/sh', '-c', 'cat ~/line >> "$CLAUDE_ENV_FILE"');
  world.write('~/.claude/settings.json', { hooks: { SessionStart, PreToolUse: hook('/bin/true'), PostToolUse: hook('/bin/true') } });
}

/**
 * @param {'plain' | 'cordon' | 'floor' | 'built-in'} kind
 * @param {(() => Promise<void>)[]} cleanups
 */
async function startClient(kind, cleanups) {
  const world = await ClaudeWorld.create({ after: (cleanup) => cleanups.push(cleanup) }, { detached: kind !== 'cordon' });
  if (kind === 'built-in') world.write('~/.claude/settings.json', { sandbox: { enabled: true, failIfUnavailable: true } });
  if (kind === 'floor') attachNothing(world);
  for (let number = 0; number < ROUNDS * CALLS_IN_A_TURN; number++) world.write(`read/${number}`, `${number}\n`);
  const client = world.start(['--allowedTools', Object.keys(INPUTS).join(',')], { hookEvents: false });
  const { failed, text } = await client.bash('echo "second shell: ${first:+yes}"; touch $OUTSIDE/f');
  const isRight = failed === ['cordon', 'built-in'].includes(kind) && text.includes('shell: yes') === (kind === 'floor');
  if (!isRight) throw new Error(`the ${kind} client is not what it should be`);
  return { world, client, times: Object.fromEntries(Object.keys(INPUTS).map((tool) => [tool, []])) };
}

export async function claude() {
  const cleanups = [];
  try {
    const clients = [];
    for (const kind of ['plain', 'cordon', 'floor', 'built-in']) clients.push(await startClient(kind, cleanups));
    for (let round = 0; round < ROUNDS; round++) {
      for (const [tool, input] of Object.entries(INPUTS)) {
        for (const { world, client, times } of tool === 'Bash' ? clients : clients.slice(0, -1)) {
          // A request grows with the conversation, and would soon take longer than the call.
          await client.type('/clear');
          const asked = [];
          const ids = Array.from({ length: CALLS_IN_A_TURN }, (_, step) =>
            world.model.queue(tool, input(world, round * CALLS_IN_A_TURN + step), () => asked.push(performance.now())));
          await client.type('go');
          const failure = ids.map((id) => world.model.results.get(id)).find((result) => result.failed);
          if (failure) throw new Error(`a ${tool} call has failed: ${failure.text}`);
          times[tool].push(...asked.slice(1).map((time, index) => time - asked[index]));
        }
      }
    }
    const [plain, ours, floor, peer] = clients.map(({ times }) => (tool) => median(times[tool]));
    for (const tool of Object.keys(INPUTS)) {
      const beside = tool === 'Bash' ? ['what its own sandbox adds', peer(tool) - plain(tool)] : ['the call without Cordon', plain(tool)];
      report(`added to a ${tool} call in Claude Code`, ours(tool) - plain(tool), ...beside);
      report('added by hooks that do nothing', floor(tool) - plain(tool), ...beside);
    }
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}
