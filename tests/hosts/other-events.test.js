// The other hosts' dialects, without their clients. slow/agents-*.test.js drives those.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { World } from './support/world.js';

function hookIn(world, host) {
  const raw = (event, env = world.env) => world.sh(`exec cordon-hook ${host}`, { input: JSON.stringify({ session_id: 'c', cwd: world.project, ...event }), env });
  const send = (event, env) => JSON.parse(raw(event, env).out || '{}');
  const decide = (tool_name, tool_input, more) => {
    const answer = send({ hook_event_name: 'PreToolUse', tool_name, tool_input, ...more });
    return answer.decision ?? answer.hookSpecificOutput?.permissionDecision?.replace('allow', 'pass') ?? 'pass';
  };
  return { raw, send, decide };
}

test('each dialect judges every path that a tool could touch', (t) => {
  const patch = (lines) => `*** Begin Patch\n*** Add File: fine\n+*** Add File: /etc/only-content\n${lines}\n*** End Patch`;
  const cases = {
    codex: [
      ['apply_patch', { command: patch('') }, 'pass'],
      ['apply_patch', { command: patch('\u00a0 *** Delete File: /etc/passwd') }, 'deny'],
      ['apply_patch', { command: patch('*** Update File: file\n*** Move to: .git/hooks/x') }, 'deny'],
      ['apply_patch', { command: patch('*** Add File: link/../x') }, 'deny'],
      ['apply_patch', { command: 'nothing' }, 'deny'],
      ['apply_patch', { command: patch('*** Update File:  file') }, 'deny'],
      ['multi_agent_v1send_input', {}, 'pass'],
      ['update_plan', {}, 'pass'],
      ['brand_new', {}, 'deny'],
    ],
    gemini: [
      ['read_file', { file_path: 'file' }, 'pass'],
      ['read_file', { file_path: '%2e%2e/.ssh/id_test' }, 'deny'],
      ['write_file', { file_path: 'odd/settings.json' }, 'deny'],
      ['web_fetch', { prompt: 'https://github.comé@localhost:1/' }, 'deny'],
      ['web_fetch', { url: 'http:localhost:1/' }, 'deny'],
      ['grep_search', { pattern: 'x', dir_path: '..' }, 'deny'],
      ['glob', { pattern: '../.ssh/*' }, 'deny'],
      ['web_fetch', { prompt: 'read https://docs.example.test/' }, 'pass'],
      ['web_fetch', { prompt: 'read https://docs.example.test/ and\nhttp://localhost:1/' }, 'deny'],
    ],
    opencode: [
      ['apply_patch', { patchText: patch('*** Add File: opencode.jsonc') }, 'deny'],
      ['grep', { pattern: 'x' }, 'pass'],
      ['grep', { pattern: 'x', path: '../.gitconfig' }, 'deny'],
      ['write', { filePath: 'tui.json' }, 'deny'],
      ['webfetch', { url: 'http://localhost:1/' }, 'deny'],
      ['other_tool', {}, 'deny'],
    ],
    pi: [
      ['edit', { path: 'file' }, 'pass'],
      ['read', { path: "it's" }, 'deny'],
      ['ls', { path: '~/.ssh' }, 'deny'],
      ['read', { path: '@../.ssh/id_test' }, 'deny'],
    ],
  };
  for (const [host, calls] of Object.entries(cases)) {
    const world = new World(t);
    world.must('mkdir -p sub/dir; ln -s sub/dir a; ln -s a/../.gemini odd');
    const { send, decide } = hookIn(world, host);
    send({ hook_event_name: 'SessionStart' });
    for (const [tool, input, verdict] of calls) assert.equal(decide(tool, input), verdict, `${host} ${tool} ${JSON.stringify(input)}`);
  }
});

test("in Codex, the model's directory picks no project, and a subagent's prompt grants nothing", (t) => {
  const world = new World(t);
  const { send, decide } = hookIn(world, 'codex');
  assert.equal(decide('Bash', { command: 'true' }, { cwd: world.outside }), 'deny');
  send({ hook_event_name: 'SessionStart' });
  const write = () => decide('apply_patch', { command: '*** Add File: f' }, { cwd: world.outside });
  const prompt = { hook_event_name: 'UserPromptSubmit', prompt: `cordon: allow write ${world.outside}` };
  send({ ...prompt, agent_id: 'a' });
  assert.match(send({ ...prompt, prompt: `please cordon:allow write ${world.outside}` }).systemMessage, /nothing was granted/);
  assert.equal(write(), 'deny');
  assert.match(send(prompt).reason, /Allowed/);
  assert.equal(write(), 'pass');
});

test('a hook passes tool calls and refuses verbs only if the kernel says that it is confined', (t) => {
  const world = new World(t);
  const event = (fields) => JSON.stringify({ session_id: 'c', cwd: world.project, ...fields });
  const call = event({ hook_event_name: 'PreToolUse', tool_name: 'Read', tool_input: { file_path: '~/.ssh/id_test' } });
  const verb = event({ hook_event_name: 'UserPromptExpansion', command_source: 'plugin', command_name: 'cordon:allow', command_args: 'net *' });
  assert.match(world.sh('CORDON_SESSION=s CLAUDE_PROJECT_DIR=$PWD cordon-hook claude-code', { input: call }).out, /refused to read/);
  for (const shim of process.platform === 'linux' ? ['', 'kernel-shim --no-namespaces --'] : ['']) {
    const inside = (input) => world.sh(`${shim} cordon run -- env -u CORDON_SESSION cordon-hook claude-code`, { input });
    assert.deepEqual([inside(call).status, inside(call).out], [0, '']);
    assert.match(inside(verb).out, /"block".*nothing was changed/);
  }
});

const SHELLS = { 'claude-code': 'Bash', codex: 'Bash', gemini: 'run_shell_command', opencode: 'bash', pi: 'bash' };

test("every agent's program is locked, with the package that it belongs to", (t) => {
  for (const host of Object.keys(SHELLS)) {
    const world = new World(t);
    const command = host.replace('-code', '');
    world.must(`mkdir -p node_modules/{.bin,other,@maker/agent/bin}; touch node_modules/{other/a,@maker/agent/{lib,bin/cli}}.js; ln -s ../@maker/agent/bin/cli.js node_modules/.bin/${command}`);
    hookIn(world, host).send({ hook_event_name: 'SessionStart' }, { ...world.env, PATH: `${world.path('node_modules/.bin')}:${world.env.PATH}` });
    world.sh('cordon-hook exec --session c -- bash -c "for f in node_modules/{other/a,@maker/agent/{lib,bin/cli}}.js; do echo changed > \\$f; done"');
    assert.deepEqual(['other/a', '@maker/agent/lib', '@maker/agent/bin/cli'].map((name) => world.read(`node_modules/${name}.js`)), ['changed\n', '', ''], host);
    assert.match(world.sh('cordon allow write node_modules/@maker/agent 2>&1').out, /no grant can change.*'s program/, host);
  }
});

test("a name that the model has put earlier on the PATH does not take the lock off the agent's program", (t) => {
  const world = new World(t);
  world.must('mkdir -p planted node_modules/{.bin,agent}; touch decoy free node_modules/agent/cli.js; ln -s ../agent/cli.js node_modules/.bin/codex; ln -s ../decoy planted/codex');
  hookIn(world, 'codex').send({ hook_event_name: 'SessionStart' }, { ...world.env, PATH: `${world.path('planted')}:${world.path('node_modules/.bin')}:${world.env.PATH}` });
  world.sh('cordon-hook exec --session c -- bash -c "for f in free node_modules/agent/cli.js; do echo changed > \\$f; done"');
  assert.deepEqual(['free', 'node_modules/agent/cli.js'].map((name) => world.read(name)), ['changed\n', '']);
});

test("only the human's own words can hold a misplaced command, with or without its slash", (t) => {
  const { send } = hookIn(new World(t), 'gemini');
  const briefing = send({ hook_event_name: 'SessionStart' }).hookSpecificOutput.additionalContext;
  const answer = (typed) => send({ hook_event_name: 'BeforeAgent', prompt: `<hook_context>${briefing}</hook_context>\n\n${typed}` }).systemMessage ?? '';
  assert.equal(answer('fix the build'), '');
  for (const typed of ['please /cordon:allow net a.test', 'please cordon:allow net a.test']) assert.match(answer(typed), /nothing was granted/);
});

test('pi reports a start with every prompt, and joins its session once', (t) => {
  const world = new World(t);
  const { send } = hookIn(world, 'pi');
  for (let prompt = 0; prompt < 3; prompt++) assert.match(send({ hook_event_name: 'SessionStart' }).hookSpecificOutput.additionalContext, /Cordon confines/);
  assert.equal(world.journal().filter(({ event }) => event === 'start').length, 1);
});

test("after an upgrade, status has the agent's limits again from its next event", (t) => {
  const world = new World(t);
  const { send, decide } = hookIn(world, 'codex');
  const limits = () => JSON.parse(world.must('cordon status --session c --json')).gaps.filter(({ id }) => id === 'host');
  send({ hook_event_name: 'SessionStart' });
  const before = limits();
  assert.ok(before.length > 0);
  const file = '~/.local/state/cordon/sessions/c/session.json';
  world.write(file, { ...JSON.parse(world.read(file)), agent_gaps: undefined });
  assert.deepEqual(limits(), []);
  assert.equal(decide('update_plan', {}), 'pass');
  assert.deepEqual(limits(), before);
});

test('with every agent, a command that did not go through the wrapper is noticed', (t) => {
  for (const [host, tool_name] of Object.entries(SHELLS)) {
    const world = new World(t);
    const { send } = hookIn(world, host);
    send({ hook_event_name: 'SessionStart' });
    const around = (command, run) => {
      const call = { tool_name, tool_input: { command }, tool_use_id: command };
      send({ hook_event_name: 'PreToolUse', ...call });
      run();
      return send({ hook_event_name: 'PostToolUse', ...call, tool_response: '' }).systemMessage ?? '';
    };
    assert.doesNotMatch(around('confined', () => world.must('cordon-hook exec --session c -- true')), /did not go through/, host);
    assert.match(around('bare', () => {}), /did not go through the sandbox/, host);
    assert.deepEqual(world.journal().filter(({ event }) => event === 'unconfined').map(({ command }) => command), ['bare'], host);
  }
});

test('an event with a million objects in one array is judged like any other', (t) => {
  const world = new World(t);
  const { send, raw } = hookIn(world, 'pi');
  send({ hook_event_name: 'SessionStart' });
  // The hook refuses by itself when it runs out of time, as it would if the cost grew with the square.
  const { status, out } = raw({ hook_event_name: 'PreToolUse', tool_name: 'read', tool_input: { path: '~/.ssh/id_test' }, padding: Array(1_000_000).fill({}) });
  assert.equal(status, 0);
  assert.match(out, /refused to read/);
});
