// The hook's answers to events that a real client cannot be made to send.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { World } from './support/world.js';

function hookIn(world) {
  const env = { ...world.env, CLAUDE_PROJECT_DIR: world.project, CLAUDE_ENV_FILE: `${world.home}/.claude/session-env/c/sessionstart-hook-0.sh` };
  const raw = (input) => world.sh('exec cordon-hook claude-code', { input, env });
  const send = (event) => JSON.parse(raw(JSON.stringify({ session_id: 'c', cwd: world.project, ...event })).out || '{}');
  const decide = (tool_name, tool_input, more) => {
    const output = send({ hook_event_name: 'PreToolUse', tool_name, tool_input, tool_use_id: 'id', ...more }).hookSpecificOutput;
    return output?.permissionDecision ?? 'pass';
  };
  return { raw, send, decide };
}

test('a malformed or oversized event blocks', (t) => {
  const { raw, decide } = hookIn(new World(t));
  for (const input of ['', '{', '[]', 'null', '{"hook_event_name":7}', '\0', '['.repeat(1e6), `{"a":${'['.repeat(1e5)}${']'.repeat(1e5)}}`]) {
    const { status, text } = raw(input);
    assert.equal(status, 2);
    assert.match(text, /cordon: refused: the event is not/);
  }
  assert.match(raw(JSON.stringify({ hook_event_name: 'PreToolUse', pad: 'x'.repeat(33 << 20) })).text, /larger than 32 MiB/);
  assert.equal(decide('Read', { file_path: 'file' }), 'pass');
  for (const file_path of [undefined, 7, '', 'a\0b', 'x'.repeat(5000), '\u00a0/etc/passwd', ' ~/.ssh/id_test ', '/proc/self/environ', '/proc/self/root/etc/passwd', 'a/../../.ssh/id_test']) {
    assert.equal(decide('Read', { file_path }), 'deny', file_path);
  }
  assert.equal(decide('Read', 'text'), 'deny');
  for (const session_id of ['../x', '', 7]) assert.equal(decide('Read', { file_path: 'file' }, { session_id }), 'deny');
});

test('every tool has a deliberate verdict, and so has an unknown one', (t) => {
  const world = new World(t);
  const { decide } = hookIn(world);
  for (const [tool, input, verdict] of [
    ['TodoWrite', {}, 'pass'],
    ['WebSearch', { query: 'x' }, 'pass'],
    ['mcp__other__tool', {}, 'pass'],
    ['BrandNewTool', {}, 'ask'],
    ['BrandNewTool', { file_path: '~/.ssh/id_test' }, 'deny'],
    ['PowerShell', { command: 'x' }, 'deny'],
    ['SendMessage', { to: 'another-session' }, 'ask'],
    ['SendMessage', { to: 'a0123456789abcdef' }, 'pass'],
    ['CronCreate', { durable: true }, 'ask'],
    ['Agent', { isolation: 'remote' }, 'ask'],
    ['Workflow', { scriptPath: '~/.ssh/id_test' }, 'deny'],
    ['EnterWorktree', { path: world.outside }, 'deny'],
    ['Glob', { pattern: '*/../../.ssh/*' }, 'deny'],
    ['WebFetch', { url: 'file:///etc/passwd' }, 'deny'],
  ]) {
    assert.equal(decide(tool, input), verdict, `${tool} ${JSON.stringify(input)}`);
  }
  world.must('cordon allow tool BrandNewTool; cordon profile strict');
  assert.equal(decide('BrandNewTool', {}), 'pass');
  assert.equal(decide('WebSearch', {}), 'deny');
  assert.equal(decide('mcp__other__tool', {}), 'ask');
  assert.equal(decide('mcp__plugin_cordon_cordon__run', {}), 'pass');
});

test("only the plugin's own command counts as the human's", (t) => {
  const world = new World(t);
  const { send } = hookIn(world);
  const command = { hook_event_name: 'UserPromptExpansion', command_name: 'cordon:allow', command_args: `write ${world.outside}` };
  assert.match(send({ ...command, command_source: 'projectSettings' }).reason, /nothing was changed/);
  assert.match(send({ ...command, command_source: 'plugin', agent_id: 'a1' }).reason, /nothing was changed/);
  assert.match(send({ hook_event_name: 'UserPromptSubmit', prompt: `/cordon:allow write ${world.outside}` }).systemMessage, /nothing was granted/);
  assert.equal(world.sh('cordon why write $OUTSIDE').status, 1);
  assert.match(send({ ...command, command_source: 'plugin' }).reason, /Allowed/);
  assert.equal(world.sh('cordon why write $OUTSIDE').status, 0);
});

test('a command that bypassed the wrapper is reported, and later ones are rewritten', (t) => {
  const { send, decide } = hookIn(new World(t));
  send({ hook_event_name: 'SessionStart', source: 'startup' });
  assert.equal(decide('Bash', { command: 'true' }), 'pass');
  const after = send({ hook_event_name: 'PostToolUse', tool_name: 'Bash', tool_input: { command: 'true' }, tool_use_id: 'id' });
  assert.match(after.systemMessage, /did not go through the sandbox/);
  assert.equal(decide('Bash', { command: 'true' }), 'ask');
});

test("a fork does not pass over a damaged session and take an older one's grants", (t) => {
  const world = new World(t);
  // The shell stands for the client, whose arguments the hook reads.
  const start = (id, options = '') => {
    const env = { ...world.env, CLAUDE_PROJECT_DIR: world.project, CLAUDE_ENV_FILE: `${world.home}/.claude/session-env/${id}/sessionstart-hook-0.sh` };
    return world.sh(`bash -c 'cordon-hook claude-code; :' claude ${options}`, { env, input: JSON.stringify({ hook_event_name: 'SessionStart', session_id: id, cwd: world.project }) }).text;
  };
  const record = (id) => `~/.local/state/cordon/sessions/${id}/session.json`;
  start('older');
  start('control', '--continue --fork-session');
  assert.ok(world.has(record('control')));
  world.write(record('control'), { ...JSON.parse(world.read(record('control'))), grants: 7 });
  assert.match(start('fork', '--continue --fork-session'), /control\/session.json is damaged/);
  assert.ok(!world.has(record('fork')));
});
