import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { World, eventually } from './support/world.js';

test('any MCP client gets a sandbox', async (t) => {
  const world = new World(t);
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ command: 'cordon', args: ['mcp'], env: world.env, cwd: world.project }));
  world.afterwards(() => client.close());
  assert.deepEqual((await client.listTools()).tools.map(({ name }) => name), ['run', 'status', 'why']);
  const call = (name, input, options) => client.callTool({ name, arguments: input }, undefined, options);
  const run = async (command, more) => (await call('run', { command, ...more })).structuredContent;

  assert.deepEqual(await run('echo x > f; cat; cat f >&2; exit 3'), { output: 'x\n', exit_status: 3, timed_out: false });
  assert.notEqual((await run('touch $OUTSIDE/f')).exit_status, 0);
  assert.equal((await call('why', { kind: 'write', target: world.outside })).structuredContent.allowed, false);
  world.must('cordon allow write $OUTSIDE');
  assert.equal((await run('touch $OUTSIDE/f')).exit_status, 0);
  assert.equal((await call('status', {})).structuredContent.grants.length, 1);
  assert.match((await run('seq 1000000')).output, /^1\n[^]*bytes left out[^]*1000000\n$/);
  assert.equal((await run('sleep 60', { timeout_seconds: 0.2 })).timed_out, true);
  for (const input of [{}, { command: 7 }, { command: 'x', unconfined: true }]) assert.equal((await call('run', input)).isError, true);
  assert.equal((await call('why', { kind: '--help', target: 'x' })).isError, true);

  const abort = new AbortController();
  const waiting = call('run', { command: 'trap "touch ended" EXIT; touch started; sleep 60' }, { signal: abort.signal });
  await eventually(() => world.has('started'));
  assert.equal((await run('echo parallel')).output, 'parallel\n');
  abort.abort();
  await assert.rejects(waiting);
  await eventually(() => world.has('ended'));
});

test('bad JSON-RPC gets the right error, and the server goes on', (t) => {
  const lines = ['{', '[]', '{"jsonrpc":"2.0","id":0,"method":"nope"}', '{"jsonrpc":"2.0","method":"nope"}',
    '{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"allow"}}', 'x'.repeat(11 << 20), '{"jsonrpc":"2.0","id":1,"method":"ping"}'];
  const answers = new World(t).sh('cordon mcp', { input: `${lines.join('\n')}\n` }).out.trim().split('\n').map((line) => JSON.parse(line));
  assert.deepEqual(answers.map(({ id, error }) => [id, error?.code]),
    [[null, -32700], [null, -32600], [0, -32601], ['a', -32602], [null, -32600], [1, undefined]]);
});
