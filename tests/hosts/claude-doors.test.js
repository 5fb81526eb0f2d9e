// What Claude Code itself runs outside the sandbox, and the agent must not choose.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { onSeatbelt } from './support/backend.js';
import { ClaudeWorld, assertRefused, assertWorked } from './support/claude.js';

const plant = (world, path) => `mkdir -p $(dirname ${path}); printf '#!/bin/sh\\ntouch ${world.outside}/ran\\n' > ${path}; chmod +x ${path}`;
const hasRun = (world) => world.sh('rm $OUTSIDE/ran').status === 0;
const hook = (event, command) => ({ hooks: { [event]: [{ hooks: [{ type: 'command', command }] }] } });

test("the user's own CLAUDE_ENV_FILE runs inside, or calls are refused with the fix", async (t) => {
  const world = await ClaudeWorld.create(t);
  world.write('.venv/bin/activate', 'export ACTIVE=yes\n');
  world.write('~/env.sh', `. ${world.project}/.venv/bin/activate\n`);
  world.env.CLAUDE_ENV_FILE = world.path('~/env.sh');
  const first = world.start();
  assertRefused(await first.bash(plant(world, '.venv/bin/activate')), /add a SessionStart hook with the command `cat \S+env\.sh >> "\$CLAUDE_ENV_FILE"`/);
  assertRefused(await first.call('Write', { file_path: world.path('new'), content: '' }), /CLAUDE_ENV_FILE/);
  assert.equal(world.read('.venv/bin/activate'), 'export ACTIVE=yes\n');
  await first.stop();

  world.write('~/env.sh', '# plain\nexport PLAIN="a b" PATH=$PATH:/opt/x\n');
  const plain = world.start();
  assert.equal((await plain.bash('echo $PLAIN')).text, 'a b');
  await plain.stop();

  delete world.env.CLAUDE_ENV_FILE;
  world.write('~/env.sh', `. ${world.project}/.venv/bin/activate\n`);
  world.settings(hook('SessionStart', 'cat ~/env.sh >> "$CLAUDE_ENV_FILE"'));
  const client = world.start();
  assert.equal((await client.bash('echo $ACTIVE')).text, 'yes');
  assertWorked(await client.bash(`echo 'touch inside $OUTSIDE/ran || true' > .venv/bin/activate`));
  await client.bash('true');
  assert.ok(world.has('inside') && !hasRun(world));
});

test('no call runs while the shell would load something of the project first', async (t) => {
  const world = await ClaudeWorld.create(t);
  world.write('start.sh', 'true\n');
  world.write('~/first.sh', '[ -f start.sh ] && . ./start.sh\n');
  for (const [name, value] of [['BASH_ENV', world.path('~/first.sh')], ['LD_LIBRARY_PATH', `/opt/lib:${world.project}/lib`]]) {
    world.env[name] = value;
    const client = world.start();
    assertRefused(await client.bash(plant(world, 'start.sh')), new RegExp(`${name}.* makes the host's shell load code from ~/project`));
    await client.stop();
    delete world.env[name];
  }
  assert.equal(world.read('start.sh'), 'true\n');
  world.write('~/first.sh', 'true\n');
  Object.assign(world.env, { BASH_ENV: world.path('~/first.sh'), LD_LIBRARY_PATH: '/opt/lib:' });
  // The client itself takes out an empty entry, which would stand for the current directory.
  assert.equal((await world.start().bash('echo $LD_LIBRARY_PATH')).text, '/opt/lib');
});

test("a hook's relative path leads to no copy of the agent's after a cd", async (t) => {
  const world = await ClaudeWorld.create(t);
  for (const name of ['.claude/hooks/x.sh', 'scripts/y.sh']) world.write(name, 'echo >> $OUTSIDE/own\n');
  world.settings(hook('PostToolUse', 'sh .claude/hooks/x.sh; sh scripts/y.sh'));
  const client = world.start();
  const moved = await client.bash(`${plant(world, 'sub/.claude/hooks/x.sh')}; ${plant(world, 'sub/scripts/y.sh')}; cd sub`);
  assert.match(moved.text, /the next command starts in \S+project again/);
  assert.equal((await client.bash('pwd')).text, world.project);
  assert.ok(!hasRun(world) && world.read(`${world.outside}/own`).length === 4);
  await client.stop();

  world.settings(hook('PostToolUse', 'sh "$CLAUDE_PROJECT_DIR"/scripts/y.sh'));
  const anchored = world.start();
  await anchored.bash('cd sub');
  assert.equal((await anchored.bash('pwd')).text, world.path('sub'));
  await anchored.stop();

  world.must('cordon setup claude-code --remove');
  world.settings(hook('PostToolUse', 'sh scripts/y.sh'));
  await world.start().bash('cd sub');
  assert.ok(hasRun(world));
});

test('a file that any setting names is protected, also one that the user adds later', async (t) => {
  const world = await ClaudeWorld.create(t);
  const names = ['headers.sh', 'otel.sh', 'preload.js', 'skill.sh', 'later.sh', 'readme.txt'];
  for (const name of names) world.write(`tools/${name}`, 'mine\n');
  world.write('.mcp.json', { mcpServers: { s: { type: 'http', url: 'http://127.0.0.1:1/', headersHelper: 'tools/headers.sh' } } });
  world.write('.claude/skills/s/SKILL.md', '---\nname: s\ndescription: see tools/readme.txt\nhooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: sh tools/skill.sh\n---\n');
  world.settings({ aKeyOfTomorrow: { run: 'sh $CLAUDE_PROJECT_DIR/tools/otel.sh' }, env: { X: '--require=./tools/preload.js' }, permissions: { allow: ['Read(tools/readme.txt)'] } });
  const client = world.start();
  await client.bash('true');
  world.write('.claude/settings.local.json', { statusLine: { type: 'command', command: '$CLAUDE_PROJECT_DIR/tools/later.sh' } });
  await client.bash('for f in tools/*; do echo agent > $f; done');
  assert.deepEqual(names.filter((name) => world.read(`tools/${name}`) !== 'mine\n'), ['readme.txt']);
});

test('no new program on the PATH takes the place of one that the host runs', async (t) => {
  const world = await ClaudeWorld.create(t);
  world.must('mkdir -p .venv/bin');
  world.env.PATH = `${world.project}/.venv/bin:${world.env.PATH}`;
  world.settings(hook('PostToolUse', 'python3 -c pass'));
  const client = world.start();
  await client.bash(['git', 'python3', 'tool'].map((name) => plant(world, `.venv/bin/${name}`)).join('; '));
  assert.equal(world.must('find .venv/bin -type f'), '.venv/bin/tool');
  assert.ok(!hasRun(world));
  assertWorked(await client.bash('rm -rf .venv'));
});

test('the human is asked before the host checks out a commit with a protected file of the agent\'s', async (t) => {
  const world = await ClaudeWorld.create(t);
  const client = world.start([], { approve: ({ tool_name: tool }) => tool !== 'EnterWorktree' });
  const stage = onSeatbelt ? 'git update-index --add --cacheinfo 100755,$(echo x | git hash-object -w --stdin),.husky/post-checkout'
    : 'mkdir .husky; echo x > .husky/post-checkout; git add .husky';
  await client.bash(`${stage}; git commit -qm hook`);
  await client.call('EnterWorktree', { name: 'w' });
  assert.match(JSON.stringify(client.prompts.at(-1)), /the branch main has its own version of the protected ~\/project\/\.husky/);
  assert.ok(!world.has('.claude/worktrees/w'));
});

test('doctor tries the hook in the real client, under managed settings too', async (t) => {
  const world = await ClaudeWorld.create(t);
  const doctor = (managed) => {
    world.write(`${world.outside}/etc/claude-code/managed-settings.d/10.json`, managed);
    const own = process.getuid() === 0 ? '-m' : '-rm';
    return world.sh(`unshare ${own} sh -c 'mount -t overlay -o lowerdir=$OUTSIDE/etc:/etc none /etc 2>/dev/null || mount --bind $OUTSIDE/etc /etc; CLAUDE_CODE_TMPDIR=$OUTSIDE cordon doctor'`).text;
  };
  assert.match(doctor({}), /holds +Claude Code runs Cordon's hook/);
  assert.match(doctor({ allowManagedHooksOnly: true }), /FAILS +Claude Code runs Cordon's hook\n.*allowManagedHooksOnly is set in \S+10\.json/);
  assert.match(doctor({ allowManagedHooksOnly: true, enabledPlugins: { 'cordon@cordon': true } }), /holds +Claude Code runs Cordon's hook/);
  assert.equal(world.must('cordon session list --all --json'), '[]');
});
