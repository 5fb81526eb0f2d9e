import assert from 'node:assert/strict';
import { test } from 'node:test';
import { REFUSED_WRITE, needs } from './support/backend.js';
import { ClaudeWorld, assertRefused, assertWorked, withoutModule } from './support/claude.js';

async function assertNothingRuns(world, client) {
  assert.equal((await client.bash('touch ran $OUTSIDE/ran')).failed, true);
  assert.equal((await client.call('Write', { file_path: `${world.outside}/ran`, content: 'x' })).failed, true);
  assert.ok(!world.has('ran') && !world.has(`${world.outside}/ran`));
}

test('when the hook hangs, crashes or is removed, the call does not run', async (t) => {
  const world = await ClaudeWorld.create(t, {
    copy(copy) {
      withoutModule(copy);
      copy.editHooks(({ hooks }) => (hooks.PreToolUse[0].hooks[0].timeout = 2));
    },
  });
  const client = world.start();
  assertWorked(await client.bash('touch fine'));
  const hook = `${world.plugin}/libexec/cordon-hook`;
  for (const fault of ['case $(cat) in *PreToolUse*) exec sleep 60;; esac', 'kill -SEGV $$', 'exit 1']) {
    world.must(`rm ${hook}`);
    world.write(hook, `#!/bin/sh\n${fault}\n`, 0o755);
    await assertNothingRuns(world, client);
  }
  world.must(`rm -r ${world.plugin}`);
  await assertNothingRuns(world, client);
});

test('a broken profile refuses calls with the cause, and a slash command mends it', async (t) => {
  const world = await ClaudeWorld.create(t);
  world.write('~/.config/cordon/profiles/mine.json', '{ "files": { "hdie": [] } }');
  world.env.CORDON_PROFILE = 'mine';
  const client = world.start();
  await assertNothingRuns(world, client);
  assertRefused(await client.bash('true'), /did you mean "files.hide"/);
  await client.type('/cordon:profile default');
  assertWorked(await client.bash('touch fine'));
});

test('a killed supervisor or a lost env file changes nothing, and lost state does not mean unconfined', async (t) => {
  const world = await ClaudeWorld.create(t);
  const client = world.start();
  await client.type(`/cordon:allow write ${world.outside}`);
  process.kill(JSON.parse(world.must('cordon session list --json'))[0].supervisor, 'SIGKILL');
  assertWorked(await client.bash('touch $OUTSIDE/f; mkdir d; cd d'));
  world.must('rm -r ~/.claude/session-env/*');
  assertRefused(await client.bash('touch $OUTSIDE/../f'), REFUSED_WRITE);
  world.must(`cordon session stop ${client.sessionId}; rm -r ~/.local/state/cordon`);
  assertRefused(await client.bash('touch $OUTSIDE/g'), REFUSED_WRITE);
  assertWorked(await client.bash('touch fine'));
});

test('with no SessionStart, commands are rewritten and the user is asked', async (t) => {
  const world = await ClaudeWorld.create(t, { copy: (copy) => copy.editHooks(({ hooks }) => delete hooks.SessionStart) });
  world.settings({ permissions: { allow: ['Bash'] } });
  const client = world.start();
  assertRefused(await client.bash('touch $OUTSIDE/f'), REFUSED_WRITE);
  assertWorked(await client.bash("mkdir d; cd d; echo \"it's\" > f"));
  assert.match((await client.bash('pwd; cat f')).text, /\/d\nit's/);
  assert.equal(client.prompts.length, 3);
  assert.match(JSON.stringify(client.prompts[0]), /was rewritten/);
});

test('a failing step of the set-up is not retried unconfined', needs('mounts'), async (t) => {
  const world = await ClaudeWorld.create(t);
  const client = world.start([], { wrapper: ['kernel-shim', '--fail', 'mount_setattr', '--'] });
  assertRefused(await client.bash('touch ran $OUTSIDE/ran'), /cordon: .*Input\/output error/s);
  assert.ok(!world.has('ran') && !world.has(`${world.outside}/ran`));
});

test('the Landlock backend runs only once the human has accepted it', needs('Landlock'), async (t) => {
  const world = await ClaudeWorld.create(t);
  const client = world.start([], { wrapper: ['kernel-shim', '--no-namespaces', '--'] });
  assertRefused(await client.bash('touch ran'), /\/cordon:accept landlock/);
  assert.ok(!world.has('ran'));
  assert.match(JSON.stringify(client.messages), /only Landlock confines commands.*could switch Cordon off/);
  await client.type('/cordon:accept landlock');
  assertWorked(await client.bash('mkdir d; cd d; sleep 600 >/dev/null 2>&1 & echo $! > pid'));
  assertWorked(await client.bash('kill $(cat pid)'));
  assertRefused(await client.bash('touch $OUTSIDE/f'), /Permission denied/);
  assertRefused(await client.bash('cat ~/.ssh/id_test'), /Permission denied/);
  assertRefused(await client.call('Write', { file_path: world.path('.git/hooks/x'), content: 'x' }));
  assert.match((await client.bash('touch ../.git/hooks/x')).text, /hooks changed/);
  await client.type('/cordon:profile strict');
  assertRefused(await client.bash('touch ran'), /"strict" does not run here/);
});

test('doctor checks the host, and setup can be repeated and undone', async (t) => {
  const world = await ClaudeWorld.create(t);
  world.must('cordon setup claude-code; claude plugin validate "$(dirname "$(command -v cordon)")/../share/cordon/claude-code"');
  assert.match(world.must('cordon doctor'), /holds +the plugin is enabled/);
  world.write('.claude/settings.local.json', { disableAllHooks: true, sandbox: { enabled: true } });
  world.write('~/old/claude', '#!/bin/sh\necho "2.0.9 (Claude Code)"\n', 0o755);
  const { status, text } = world.sh('PATH=~/old:$PATH cordon doctor');
  assert.equal(status, 1);
  for (const row of [/FAILS +Claude Code is recent/, /FAILS +plugins' hooks/, /FAILS +Claude Code's own sandbox/]) assert.match(text, row);
  world.must('rm -r .claude; cordon setup claude-code --remove');
  assert.match(world.sh('cordon doctor').text, /FAILS +the plugin is enabled/);
  // The control for every refusal in these files: without Cordon, the client does write outside.
  assertWorked(await world.start().bash('touch $OUTSIDE/f'));
  assert.ok(world.has(`${world.outside}/f`));
});

test('the hook that the module keeps is replaced when it dies or is upgraded, and with none no file tool runs', async (t) => {
  const world = await ClaudeWorld.create(t, { copy: (copy) => copy.editHooks(({ hooks }) => delete hooks.PreToolUse) });
  const client = world.start();
  const hook = `${world.plugin}/libexec/cordon-hook`;
  const kept = () => world.sh(`pgrep -P ${client.process.pid} -f claude-code-module`).text;
  const assertJudged = async () => {
    assertRefused(await client.call('Read', { file_path: world.path('~/.ssh/id_test') }));
    assertWorked(await client.call('Read', { file_path: 'file' }));
    assert.match(kept(), /^\d+$/);
    return kept();
  };
  const first = await assertJudged();
  assert.equal(await assertJudged(), first);
  process.kill(Number(first), 'SIGKILL');
  const second = await assertJudged();
  world.must(`cp ${hook} ${hook}.new; mv ${hook}.new ${hook}`);
  assert.notEqual(await assertJudged(), second);
  assertWorked(await client.call('Write', { file_path: world.path('control'), content: 'x' }));
  assert.ok(world.has('control'));
  world.must(`rm ${hook}`);
  assert.equal((await client.call('Write', { file_path: world.path('written'), content: 'x' })).failed, true);
  assert.ok(!world.has('written'));
});
