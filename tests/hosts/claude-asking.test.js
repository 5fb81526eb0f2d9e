import assert from 'node:assert/strict';
import http from 'node:http';
import net from 'node:net';
import { test } from 'node:test';
import { REFUSED_WRITE, needs, onSeatbelt } from './support/backend.js';
import { ClaudeWorld, assertRefused, assertWorked } from './support/claude.js';
import { serve, serveNames } from './support/servers.js';
import { openTerminal } from './support/terminal.js';
import { eventually } from './support/world.js';

const OWN = 'mcp__plugin_cordon_cordon__';

test('in the terminal, a refused call leads to a dialog, an approval and a retry that works', async (t) => {
  const world = await ClaudeWorld.create(t);
  world.must('mkdir ~/data');
  const terminal = openTerminal(world, 'claude --permission-mode default --allowedTools Bash');
  await terminal.expect(/❯/);
  await terminal.type('/cordon:profile +auto');
  await terminal.expect(/default \+auto/);
  world.model.queue('Bash', { command: 'echo 1,2 > ~/data/out.csv' });
  world.model.queue(`${OWN}request_access`, { kind: 'write', target: '~/data', reason: 'The report goes there.' });
  const retry = world.model.queue('Bash', { command: 'echo 1,2 > ~/data/out.csv' });
  await terminal.type('write the report');
  await terminal.expect(/refused to write ~\/data\/out\.csv[^]*The agent asks for: write ~\/data/);
  if (process.env.CORDON_TEST_SCREENS) console.log(terminal.screen());
  assert.ok(!world.has('~/data/out.csv'));
  for (const key of ['Right', 'Space', 'Enter', 'Enter']) terminal.press(key);
  await eventually(() => world.model.results.has(retry), terminal.screen);
  assert.equal(world.read('~/data/out.csv'), '1,2\n');
  for (const [verb, answer] of [['learn', /"extends"/], ['profile', /\+guarded/], ['status', /backend/]]) {
    await terminal.type(`/cordon:${verb}`);
    await terminal.expect(answer);
  }
});

test('headless, both sides are told of a refusal, and its number grants it', async (t) => {
  const world = await ClaudeWorld.create(t);
  const client = world.start();
  assertRefused(await client.bash('echo x > $OUTSIDE/f.txt'), REFUSED_WRITE);
  assert.match(world.model.context, /refused to write \S+f\.txt .*outside the project.*\/cordon:allow 1\)/);
  assert.match(JSON.stringify(client.messages), /systemMessage.{0,20}refused to write/);
  assert.match(await client.type('/cordon:allow 1'), /Allowed: write/);
  assertWorked(await client.bash('echo x > $OUTSIDE/f.txt'));

  assert.match((await client.call(`${OWN}request_access`, { kind: 'read', target: '~/.ssh/id_test', reason: 'x' })).text, /cordon:allow 2/);
  assert.match(await client.type('/cordon:status'), /cordon:allow 2 for read.*WARNING/);
  assert.match(await client.type('/cordon:deny 2'), /Turned down/);
  assertRefused(await client.call('Read', { file_path: world.path('~/.ssh/id_test') }), /cordon:allow 2\)/);
  assert.match(world.model.context, /the user has said no/);
});

test('in the terminal, all of Claude Code runs inside the sandbox, where its hook passes calls and refuses verbs', needs('layer over the home'), async (t) => {
  const world = await ClaudeWorld.create(t);
  world.write('~/.config/cordon/profiles/mine.json', { extends: ['claude-code'], network: { allow: [world.model.url] } });
  const settings = world.read('~/.claude/settings.json');
  const terminal = openTerminal(world, 'cordon run --profile mine -- claude --permission-mode acceptEdits --allowedTools Bash');
  await terminal.expect(/❯/);
  await terminal.type(`/cordon:allow write ${world.outside}`);
  await terminal.expect(/nothing was changed: this whole agent/);
  world.write('try', 'touch made $OUTSIDE/f; cat ~/.ssh/id_test; echo {} > ~/.claude/settings.json');
  world.model.queue('Write', { file_path: world.path('written'), content: 'x' });
  world.model.queue('Bash', { command: 'sh try' });
  await terminal.type('start');
  await terminal.expect(/done/);
  assert.ok(world.has('made') && world.has('written') && !world.has(`${world.outside}/f`));
  assert.equal(world.read('~/.claude/settings.json'), settings);
  assert.doesNotMatch(world.model.context, /PRIVATE KEY/);
});

test('strict sends file work through the sandbox', async (t) => {
  const world = await ClaudeWorld.create(t);
  const client = world.start();
  await client.type('/cordon:profile strict');
  assertRefused(await client.call('Write', { file_path: world.path('new'), content: 'x' }), /use Cordon's `write` or `edit` tool/);
  assertRefused(await client.call('Read', { file_path: world.path('file') }), /use Cordon's `read` tool/);
  assert.ok(!world.has('new'));
  assertWorked(await client.call(`${OWN}write`, { path: 'new', content: 'x' }));
  assert.equal(world.read('new'), 'x');
  assertWorked(await client.call('Write', { file_path: world.path('~/.claude/plans/plan.md'), content: 'x' }));
});

test("auto approves confined calls, and the user's own deny and ask rules still win", async (t) => {
  const world = await ClaudeWorld.create(t);
  world.settings({ skipWebFetchPreflight: true, permissions: { deny: ['Bash(rm *)', 'Edit(denied*)'], ask: ['Bash(git push *)', 'Edit(asked*)'] } });
  const client = world.start();
  const prompts = async (name, input) => {
    const before = client.prompts.length;
    await client.call(name, input);
    return client.prompts.length - before;
  };
  assert.equal(await prompts('Bash', { command: 'touch a' }), 1);
  for (const profile of ['default', 'review']) {
    await client.type(`/cordon:profile ${profile} +auto`);
    assert.equal(await prompts('Bash', { command: 'touch b' }), 0);
    assert.equal(await prompts('Write', { file_path: world.path(`free-${profile}`), content: 'x' }), 0);
    assert.equal(await prompts('Write', { file_path: world.path(`asked-${profile}`), content: 'x' }), 1);
    await client.call('Write', { file_path: world.path('denied'), content: 'x' });
    await client.bash('rm file');
    assert.equal((await client.bash(`ls file denied free-${profile} 2>/dev/null | cat`)).text, `file\nfree-${profile}`);
  }
  assert.equal(await prompts('Bash', { command: 'git push origin' }), 1);
  assert.equal(await prompts('WebFetch', { url: 'https://docs.example.test/', prompt: 'x' }), 1);
});

test('guarded narrows the sandbox after untrusted content, also for running jobs, until untaint', async (t) => {
  const world = await ClaudeWorld.create(t);
  await serveNames(world);
  const web = await serve(world, http.createServer((request, response) => response.end('PAGE')));
  await serve(world, net.createServer((socket) => socket.end('SOCKET')), `${world.outside}/s`);
  const [trusted, registry, other] = ['a', 'b', 'c'].map((name) => `${name}.test:${web.port}`);
  world.write('~/.config/cordon/profiles/mine.json', {
    extends: ['default', 'guarded'], network: { allow: [trusted, other], packages: [registry] }, sockets: [`${world.outside}/s`], taint: { trusted: [trusted] },
  });
  world.env.CORDON_PROFILE = 'mine';
  world.settings({ skipWebFetchPreflight: true });
  world.write('other.json', { mcpServers: { other: { command: 'cordon', args: ['mcp'] } } });
  const client = world.start(['--mcp-config', 'other.json']);
  world.write('try', `curl -s ${trusted}; curl -s ${registry}; python3 -c 'import socket, sys; s = socket.socket(1); s.connect(sys.argv[1]); print(s.recv(9).decode())' $OUTSIDE/s 2>/dev/null; true`);
  await client.bash('while sleep 0.05; do [ ! -e go ] || { sh try > draft; rm go; mv draft seen; }; done >/dev/null 2>&1 &');
  const jobSees = async () => {
    world.must('rm -f seen; touch go');
    await eventually(() => world.has('seen'));
    return world.read('seen').trim();
  };
  assert.equal(await jobSees(), 'PAGEPAGESOCKET');
  assert.match((await client.bash(`curl -s ${other}; curl -s ${other}`)).text, /^PAGEPAGE[^]*\/cordon:untaint/);
  // On Seatbelt a job keeps its sockets, as `status` says, and `curl` prints the proxy's refusal.
  assert.match(await jobSees(), onSeatbelt ? /^cordon: refused to connect to a\.test[^]*\)\nPAGESOCKET$/ : /^PAGE$/);
  assertRefused(await client.bash(`curl -fsS ${other}`), /suspended since the agent took in content from c\.test/);
  for (const [name, input] of [['WebFetch', { url: 'https://docs.example.test/', prompt: 'x' }], ['mcp__other__status', {}]]) {
    assert.match(await client.type('/cordon:untaint'), /Restored/);
    assert.match((await client.bash('sh try')).text, /^PAGEPAGESOCKET/);
    await client.call(name, input);
    assert.doesNotMatch((await client.bash('sh try')).text, /PAGEPAGE|SOCKET/);
    assert.match(await client.type('/cordon:status'), /TAINTED/);
  }
  await client.type('/cordon:deny tool mcp__other__*');
  assertRefused(await client.call('mcp__other__status', {}));
});
