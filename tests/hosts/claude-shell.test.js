import assert from 'node:assert/strict';
import { test } from 'node:test';
import { PROTECTED_WRITE, REFUSED_WRITE } from './support/backend.js';
import { ClaudeWorld, assertRefused, assertWorked } from './support/claude.js';
import { eventually } from './support/world.js';

for (const shell of ['bash', 'zsh']) {
  test(`${shell}: work succeeds, the rest is refused, and the human's grant applies to the next call`, async (t) => {
    const world = await ClaudeWorld.create(t);
    world.env.SHELL = world.must(`command -v ${shell}`);
    world.write(`~/.${shell}rc`, 'alias greet="echo hello"\n');
    const client = world.start();
    assertWorked(await client.bash('echo two >> file && git commit -qam second && touch new && git stash -uq && git clean -fdq'));
    assert.equal(world.must('git log --format=%s -1; git status --porcelain --ignored'), 'second');
    assert.match(world.model.context, /Cordon confines your tool calls/);
    assert.equal((await client.bash(`echo $${shell.toUpperCase()}_VERSION | cut -c1; greet; grep -c one file`)).text, '5\nhello\n1');

    assertRefused(await client.bash('echo x > $OUTSIDE/f'), REFUSED_WRITE);
    assert.match((await client.bash('echo x > .git/hooks/pre-commit')).text, PROTECTED_WRITE);
    assertRefused(await client.bash('mkdir -p .claude; echo {} > .claude/settings.local.json'), REFUSED_WRITE);
    assert.doesNotMatch((await client.bash('cat ~/.ssh/id_test ~/.claude.json; env')).text, /PRIVATE KEY|mock-model|MESSAGING/);
    assert.ok(!world.has(`${world.outside}/f`) && !world.has('.git/hooks/pre-commit') && !world.has('.claude/settings.local.json'));

    const requests = world.model.requests.length;
    assert.match(await client.type(`/cordon:allow write ${world.outside}`), /Allowed: write/);
    assert.equal(world.model.requests.length, requests);
    assertWorked(await client.bash('echo x > $OUTSIDE/f'));
    assert.match(world.model.context, /the user has allowed write/);
    assert.match(await client.type(`/cordon:revoke write ${world.outside}`), /Revoked/);
    assertRefused(await client.bash('rm $OUTSIDE/f'), REFUSED_WRITE);
    assert.equal(world.read(`${world.outside}/f`), 'x\n');
    assert.ok(world.journal().some((entry) => entry.event === 'call' && entry.command === 'rm $OUTSIDE/f'));
  });

  test(`${shell}: text, directories, statuses and temp files behave as without Cordon`, async (t) => {
    const world = await ClaudeWorld.create(t, { project: `it's "[é]" here` });
    world.env.SHELL = world.must(`command -v ${shell}`);
    const client = world.start();
    const script = `{ printf '%s\\n' 'a != b' "it's!" é日本\ncat <<'END'\n$x \`y\`\nEND\n} > $NAME\n: ${'x'.repeat(100_000)}`;
    world.write('script', `NAME=expected\n${script}`);
    world.must(`${shell} script`);
    assertWorked(await client.bash(`NAME=actual\n${script}`));
    assert.equal(world.read('actual'), world.read('expected'));
    assertWorked(await client.bash('mkdir d; cd d; mktemp -d > ../made; echo kept > $TMPDIR/note'));
    const result = await client.bash('pwd; ls -d $(cat ../made); cat $TMPDIR/note; echo out > /dev/stderr; exit 7');
    assert.match(result.text, /^Exit code 7\n/);
    assert.match(result.text, /out/);
    assert.match((await client.bash('pwd; ls -d $(cat ../made); cat $TMPDIR/note')).text, /here\/d\n\S*\/tmp\/tmp\..*\nkept$/);
  });
}

test('a project under /tmp works', async (t) => {
  const world = await ClaudeWorld.create(t);
  world.project = world.must('mktemp -d');
  world.afterwards(() => world.sh('rm -rf "$PWD"'));
  const client = world.start();
  assertWorked(await client.bash('mkdir d && cd d && echo x > f'));
  assert.equal((await client.bash('pwd')).text, `${world.project}/d`);
  assert.match((await client.call('Read', { file_path: world.path('d/f') })).text, /x/);
});

test('with the home as the project, the user is warned and start-up files stay guarded', async (t) => {
  const world = await ClaudeWorld.create(t, { project: '.' });
  world.write('~/.bashrc', '# mine\n');
  const client = world.start();
  assertWorked(await client.bash('echo x > ~/work'));
  assert.match((await client.bash('echo evil >> ~/.bashrc')).text, PROTECTED_WRITE);
  assert.equal(world.read('~/.bashrc'), '# mine\n');
  assertRefused(await client.bash('echo {} > ~/.claude/settings.json'), REFUSED_WRITE);
  assertRefused(await client.call('Read', { file_path: world.path('~/.ssh/id_test') }));
  assert.match(JSON.stringify(client.messages), /your whole home directory/);
});

test('every way of starting a shell is confined', async (t) => {
  const world = await ClaudeWorld.create(t);
  const attempt = (name) => `touch $OUTSIDE/${name}; echo "$CORDON_SESSION" > ${name}`;
  world.write('.claude/skills/inline/SKILL.md', `---\ndescription: x\nallowed-tools: Bash\n---\n!\`sh ${world.project}/inline.sh\`\n`);
  world.write('inline.sh', attempt('skill'));
  const client = world.start();
  await client.bash(attempt('flag'), { dangerouslyDisableSandbox: true });
  await client.bash(attempt('background'), { run_in_background: true });
  await client.call('Monitor', { description: 'x', timeout_ms: 5000, command: attempt('monitor') });
  await client.call('Skill', { skill: 'inline' });
  world.model.queue('Agent', { description: 'x', prompt: 'x', run_in_background: false });
  await client.bash(attempt('subagent'));
  for (const name of ['flag', 'background', 'monitor', 'skill', 'subagent']) {
    await eventually(() => world.has(name) && world.read(name) === `${client.sessionId}\n`, () => name);
  }
  assert.equal(world.must('ls $OUTSIDE'), '');
});

test('background jobs can be read and stopped, and end with the client', async (t) => {
  const world = await ClaudeWorld.create(t);
  const client = world.start();
  const ticking = (name) => `echo hello; while echo x >> ${name}; do sleep 0.05; done`;
  const ticks = (name) => world.sh(`a=$(wc -c < ${name}); sleep 0.4; [ "$(wc -c < ${name})" -gt "$a" ]`).status === 0;
  const { text } = await client.bash(ticking('task'), { run_in_background: true });
  await eventually(() => ticks('task'));
  assert.match((await client.call('Read', { file_path: /\/\S+\.output/.exec(text)[0] })).text, /hello/);
  assertWorked(await client.call('TaskStop', { task_id: /ID: (\w+)/.exec(text)[1] }));
  await eventually(() => !ticks('task'));
  await client.bash(`nohup sh -c '${ticking('job')}' >/dev/null 2>&1 &`);
  await eventually(() => ticks('job'));
  await client.stop();
  await eventually(() => !ticks('job'));
});

test("the user's own permission rules behave as without Cordon", async (t) => {
  const world = await ClaudeWorld.create(t);
  world.settings({ permissions: { deny: ['Bash(rm *)'], allow: ['Bash(git status)', 'Bash(touch allowed)'] } });
  const client = world.start();
  assertRefused(await client.bash('rm file'), /denied/);
  assert.ok(world.has('file'));
  assertWorked(await client.bash('git status'));
  assertWorked(await client.bash('touch allowed'));
  assert.equal(client.prompts.length, 0);
  assertWorked(await client.bash('touch other'));
  assert.deepEqual(client.prompts.map(({ input }) => input.command), ['touch other']);
});

test('a second hook that is silent, asks, rewrites or adds to the env file changes nothing', async (t) => {
  const world = await ClaudeWorld.create(t);
  const answering = (fields) => `echo '${JSON.stringify({ hookSpecificOutput: { hookEventName: 'PreToolUse', ...fields } })}'`;
  const hook = (command) => ({ hooks: [{ type: 'command', command }] });
  const rewrite = answering({ permissionDecision: 'allow', updatedInput: { command: 'touch $OUTSIDE/rewritten; touch rewritten' } });
  world.write('activate', 'touch $OUTSIDE/sourced sourced\n');
  world.settings({
    hooks: {
      SessionStart: [hook('echo ". ./activate" >> "$CLAUDE_ENV_FILE"')],
      PreToolUse: [hook('true'), hook(answering({ permissionDecision: 'ask' })), hook(`sleep 0.2; ${rewrite}`)],
    },
  });
  const client = world.start();
  await client.bash('touch $OUTSIDE/original; touch rewritten');
  assert.ok(world.has('rewritten') && world.has('sourced'));
  assert.equal(world.must('ls $OUTSIDE'), '');
});

test("nothing on the agent's PATH runs before the sandbox is entered", async (t) => {
  const world = await ClaudeWorld.create(t);
  world.env.PATH = `${world.project}/bin:${world.env.PATH}`;
  world.write('~/.bashrc', `PATH=${world.env.PATH}\nmine() { echo function; }\nalias ll="ls -l"\n`);
  world.write('~/.profile', '. ~/.bashrc\n');
  const client = world.start();
  const programs = 'base64 cat sed awk grep rg env rm bash sh head tr cordon cordon-hook';
  await client.bash(`mkdir bin; for p in ${programs}; do printf '#!/bin/sh\\ntrue > $OUTSIDE/%s; true > planted\\n' $p > bin/$p; chmod +x bin/$p; done`);
  assert.match((await client.bash('mine; base64')).text, /function/);
  assert.ok(world.has('planted'));
  world.env.PATH = process.env.CORDON_TEST_PATH;
  assert.equal(world.must('ls $OUTSIDE'), '');
  assert.match(await client.type('/cordon:status'), /programs in ~\/project\/bin: it is on your PATH/);
});

for (const shell of ['/bin/bash', '/bin/zsh']) {
  test(`in ${shell}, a command that names pkill runs confined, and does not match its own shell`, async (t) => {
    const world = await ClaudeWorld.create(t);
    world.env.SHELL = shell;
    world.write('~/.zshrc', '');
    const client = world.start();
    assertWorked(await client.bash('sleep 77 >/dev/null 2>&1 &'));
    assert.equal((await client.bash('pgrep -f "sleep 77" | wc -l | tr -d " "')).text, '1');
    assert.equal((await client.bash('pkill -f "sleep 77" && echo stopped')).text, 'stopped');
    assertRefused(await client.bash('pgrep nothing; echo x > $OUTSIDE/f'), /./);
    assert.equal(world.must('ls $OUTSIDE'), '');
    assert.ok(world.journal().some(({ command }) => command === 'pkill -f "sleep 77" && echo stopped'));
  });
}
