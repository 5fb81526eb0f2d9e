import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Admin, asAdmin, isRoot } from '../support/admin.js';
import { ClaudeWorld, assertRefused, assertWorked } from '../support/claude.js';
import { World } from '../support/world.js';

const DROP_IN = '/etc/claude-code/managed-settings.d/50-cordon.json';
const snapshot = (admin) => admin.must('cd /etc; find claude-code codex -printf "%p %m\n" -type f -exec cksum {} + 2>/dev/null | sort');

/** Whether a command and a file tool are both confined. It fails if only one is. */
async function isConfined(world, args) {
  const client = world.start(args);
  await client.bash('touch $OUTSIDE/f');
  const { text } = await client.call('Read', { file_path: world.path('~/.ssh/id_test') });
  const wrote = world.has(`${world.outside}/f`);
  assert.equal(/PRIVATE KEY/.test(text), wrote, text);
  world.must('rm -f $OUTSIDE/f');
  await client.stop();
  return !wrote;
}

const withoutPlugin = (world, admin) => admin.write(DROP_IN, { hooks: JSON.parse(world.read(DROP_IN)).hooks });

const waysOut = {
  '--safe-mode': () => ['--safe-mode'],
  '--bare': () => ['--bare'],
  disableAllHooks: (world) => world.settings({ disableAllHooks: true }),
  'removing the plugin': (world) => void world.must('cordon setup claude-code --remove'),
};
for (const [way, take] of Object.entries(waysOut)) {
  test(`${way} switches a user's Cordon off, and not the managed hooks`, asAdmin, async (t) => {
    const world = await ClaudeWorld.create(t);
    const args = take(world) ?? [];
    assert.equal(await isConfined(world, args), false);
    const admin = new Admin(world);
    admin.must('cordon setup claude-code --managed');
    assert.equal(await isConfined(world, args), true);
    withoutPlugin(world, admin);
    assert.equal(await isConfined(world, args), true);
  });
}

test('with managed settings a new user has the commands, and each event is handled once', asAdmin, async (t) => {
  const world = await ClaudeWorld.create(t, { detached: true });
  const admin = new Admin(world);
  admin.must('cordon setup claude-code --managed');
  for (const more of ['true', 'cordon setup claude-code']) {
    world.must(`${more}; rm -f $OUTSIDE/*`);
    const client = world.start();
    for (let times = 0; times < 2; times++) {
      assert.match(await client.type(`/cordon:allow write ${world.outside} --once`), /Allowed: write/);
      assertWorked(await client.call('Write', { file_path: `${world.outside}/f${times}`, content: 'x' }));
    }
    assertRefused(await client.call('Write', { file_path: `${world.outside}/g`, content: 'x' }));
    assertWorked(await client.bash('true'));
    assert.equal(client.messages.filter((each) => each.subtype === 'hook_response' && each.hook_event === 'SessionStart').length, 2);
    assert.equal(world.model.context.match(/Cordon confines your tool calls/g).length, 1);
    assert.deepEqual(world.journal().map((entry) => entry.event),
      ['start', 'grant', 'tool', 'spent', 'grant', 'tool', 'spent', 'refusal', 'call', 'exit']);
    await client.stop();
  }
  assert.match(world.sh('claude plugin disable cordon@cordon').text, /managed by your organization/);
  assert.doesNotMatch(world.sh('cordon doctor').text, /FAILS/);
});

test('with managed hooks, file tools still see the temp directory and hold their changes to protected files', asAdmin, async (t) => {
  const world = await ClaudeWorld.create(t, { detached: true });
  const admin = new Admin(world);
  admin.must('cordon setup claude-code --managed');
  const hook = world.path('.git/hooks/pre-commit');
  const client = world.start();
  assertWorked(await client.bash('echo one > /tmp/f'));
  assert.match((await client.call('Read', { file_path: '/tmp/f' })).text, /one/);
  assertWorked(await client.call('Edit', { file_path: '/tmp/f', old_string: 'one', new_string: 'two' }));
  assertWorked(await client.call('Write', { file_path: hook, content: 'planted' }));
  assert.match((await client.bash(`cat /tmp/f ${hook}`)).text, /two\nplanted/);
  withoutPlugin(world, admin);
  assertRefused(await world.start().call('Write', { file_path: hook, content: 'planted' }), /its own version/);
  assert.ok(!world.has(hook));
});

test('a managed hook leaves a file tool to the plugin only within a prompt that the plugin has heard of', asAdmin, (t) => {
  const world = new World(t);
  new Admin(world).must('cordon setup claude-code --managed');
  const send = (option, fields) => `echo '${JSON.stringify({ session_id: 'c', cwd: world.project, ...fields })}' > $OUTSIDE/event; cordon-hook claude-code ${option} < $OUTSIDE/event; echo -`;
  const write = (prompt, file) => send('--managed', { hook_event_name: 'PreToolUse', prompt_id: prompt, tool_name: 'Write', tool_use_id: file + prompt, tool_input: { file_path: world.path(file) } });
  const answers = world.must([send('--managed', { hook_event_name: 'SessionStart' }), send('', { hook_event_name: 'UserPromptSubmit', prompt_id: 'heard', prompt: 'x' }),
    write('heard', '~/.bashrc'), write('heard', '~/.ssh/id_test'), write('unheard', '~/.bashrc')].join('\n')).split(/^-$/m);
  assert.deepEqual(answers.slice(2, 5).map((answer) => answer.includes('"deny"')), [false, true, true]);
});

test('a plugin still confines where the managed hooks are installed and do not run', asAdmin, async (t) => {
  const world = await ClaudeWorld.create(t);
  new Admin(world).write(DROP_IN, {});
  assert.equal(await isConfined(world, []), true);
});

test('--managed leaves the administrator’s settings alone, and --remove restores all', asAdmin, (t) => {
  const world = new World(t);
  const admin = new Admin(world);
  admin.write('/etc/claude-code/managed-settings.json', '{ "model": "theirs" }');
  admin.write('/etc/codex/config.toml', '# ours\nmodel = "theirs"\n');
  const requirements = ['# ours\nallowed_approval_policies = ["never"]\n', '\ufeff[features]  # ours\r\napps = false\r\n\r\n[[hooks.PreToolUse]]\r\nhooks = []\r\n',
    'features.hooks = true\n'];
  for (const text of requirements) {
    admin.write('/etc/codex/requirements.toml', text);
    const before = snapshot(admin);
    const attach = 'umask 077; cordon setup claude-code --managed; cordon setup codex --managed';
    admin.must(attach);
    const attached = snapshot(admin);
    admin.must(attach);
    assert.equal(snapshot(admin), attached);
    assert.doesNotMatch(attached, / [67]00$/m);
    assert.equal(world.read('/etc/codex/requirements.toml').replace(/^.*# added by cordon setup\r?\n/gm, ''), text);
    assert.equal(world.read('/etc/codex/requirements.toml').match(/hooks = true/g).length, 1);
    admin.must('cordon setup claude-code --managed --remove; cordon setup codex --managed --remove');
    assert.equal(snapshot(admin), before);
  }
  admin.must('rm /etc/codex/requirements.toml; cordon setup codex --managed; sed -i "/^hooks = true/a apps = false" /etc/codex/requirements.toml');
  admin.must('cordon setup codex --managed --remove');
  assert.equal(world.read('/etc/codex/requirements.toml'), '[features]\napps = false\n');
});

test('--managed changes nothing where it cannot do all', asAdmin, (t) => {
  const world = new World(t);
  const admin = new Admin(world);
  for (const [text, cause] of [['[features', /not valid TOML/], ['[features]\nhooks = false\n', /switches hooks off/], ['hooks.PreToolUse = []\n', /merge them yourself/]]) {
    admin.write('/etc/codex/requirements.toml', text);
    const before = snapshot(admin);
    assert.match(admin.sh('cordon setup codex --managed').text, cause);
    assert.equal(snapshot(admin), before);
  }
  admin.must(`cp -R "$(dirname "$(command -v cordon)")/.." ${world.outside}/prefix; chown 65534 ${world.outside}/prefix/bin/cordon-hook`);
  assert.match(admin.sh(`${world.outside}/prefix/bin/cordon setup claude-code --managed; true`).text, /nothing was changed: every user's agent would run/);
  admin.must(`rm -r ${world.outside}/prefix`);
  assert.match(admin.sh('cordon setup pi --managed').text, /--managed is for claude-code and codex/);
  if (!isRoot) assert.match(world.sh('cordon setup claude-code --managed').text, /only root can change/);
  assert.ok(!world.has(DROP_IN));
});
