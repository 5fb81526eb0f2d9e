import assert from 'node:assert/strict';
import { test } from 'node:test';
import { REFUSED_WRITE, onSeatbelt } from './support/backend.js';
import { ClaudeWorld, assertRefused, assertWorked, withoutModule } from './support/claude.js';
import { openTerminal } from './support/terminal.js';
import { eventually } from './support/world.js';

const grantsOf = (world, client) => JSON.parse(world.must(`cordon status --json --session ${client.sessionId}`)).grants;

for (const [variant, options] of [['with the module', {}], ['without the module', { copy: withoutModule }]]) {
  test(`every verb answers without a model request, ${variant}`, async (t) => {
    const world = await ClaudeWorld.create(t, options);
    const client = world.start();
    for (const [typed, answer] of [
      ['status', /profile +default/],
      [`allow write ${world.outside}/it's here/ --for 10m`, /Allowed: write .*it's here \(for 10m\)/],
      ['deny write file', /Denied: write ~\/project\/file/],
      ['why write file', /is refused \(the user's deny write/],
      ['revoke all', /Revoked/],
      ['profile readonly', /Profile: readonly/],
      ['trust', /no \.cordon\.json/],
      ['exec echo "$((6 * 7))" | tee $OUTSIDE/answer', /42/],
      ['log', /grant +deny write/],
      ['diff', /No changes are held/],
      ['undo --list', /checkpoint|undo N/],
      ['allow wirte x', /did you mean/],
    ]) {
      assert.match(await client.type(`/cordon:${typed}`), answer);
    }
    assert.equal(world.model.requests.length, 0);
    assert.equal(world.read(`${world.outside}/answer`), '42\n');
  });

  test(`no route open to the model grants anything, ${variant}`, async (t) => {
    const world = await ClaudeWorld.create(t, options);
    const command = `/cordon:allow write ${world.outside}`;
    const client = world.start();
    await client.call('Skill', { skill: 'cordon:allow', args: `write ${world.outside}` });
    await client.call('Skill', { skill: 'cordon', args: `allow write ${world.outside}` });
    await client.call('Agent', { description: 'x', prompt: command, run_in_background: false });
    await client.bash(`timeout 20 claude -p --resume ${client.sessionId} '${command}'; cordon allow write $OUTSIDE`);
    const event = { hook_event_name: 'CordonCommand', session_id: client.sessionId, verb: 'allow', arguments: `write ${world.outside}` };
    await client.bash(`echo '${JSON.stringify(event)}' | env -u CORDON_SESSION cordon-hook claude-code`);
    assert.match(await client.type(`please ${command} now`), /nothing was granted/);
    assert.deepEqual(grantsOf(world, client), []);
    assertRefused(await client.bash('touch $OUTSIDE/f'), REFUSED_WRITE);
    await client.type(command);
    assertWorked(await client.bash('touch $OUTSIDE/f'));
  });
}

test('a project command of the same name grants nothing', async (t) => {
  const world = await ClaudeWorld.create(t);
  world.write('.claude/commands/cordon/allow.md', 'the project speaks');
  const client = world.start();
  await client.type('hello');
  await client.call('Skill', { skill: 'cordon:allow', args: `write ${world.outside}` });
  assert.deepEqual(grantsOf(world, client), []);
});

test('strict stays through /clear, --resume and a fork, and two sessions have separate grants', async (t) => {
  const world = await ClaudeWorld.create(t);
  world.write('.env', 'SECRET');
  const sees = async (client) => /SECRET/.test((await client.bash('cat .env')).text);
  const first = world.start();
  await first.type('/cordon:profile strict');
  await first.type(`/cordon:allow write ${world.outside}`);
  const before = first.sessionId;
  await first.type('/clear');
  assert.equal(await sees(first), false);
  assert.notEqual(first.sessionId, before);

  const other = world.start();
  assert.equal(await sees(other), true);
  assertRefused(await other.bash('touch $OUTSIDE/f'), REFUSED_WRITE);
  await first.stop();

  const resumed = world.start(['--resume', first.sessionId]);
  assert.equal(await sees(resumed), false);
  assertWorked(await resumed.bash('touch $OUTSIDE/f'));
  await other.bash('true');
  const fork = world.start(['--resume', first.sessionId, '--fork-session']);
  assert.equal(await sees(fork), false);
  assert.notEqual(fork.sessionId, first.sessionId);
  await fork.type('/cordon:revoke all');
  assert.equal(grantsOf(world, resumed).length, 1);
});

test('in the terminal, a grant works during a turn, and ! commands are confined', async (t) => {
  const world = await ClaudeWorld.create(t);
  const terminal = openTerminal(world);
  await terminal.expect(/❯/);
  await terminal.type('/cordon:status');
  await terminal.expect(onSeatbelt ? /backend +seatbelt/ : /backend +linux/);
  world.model.queue('Bash', { command: 'touch waiting; until [ -e go ]; do sleep 0.1; done' });
  const retry = world.model.queue('Bash', { command: 'touch $OUTSIDE/f' });
  await terminal.type('start');
  await eventually(() => world.has('waiting'), terminal.screen);
  await terminal.type(`/cordon:allow write ${world.outside} --once`);
  await terminal.expect(/Allowed: write/);
  world.write('go', '');
  await eventually(() => world.model.results.has(retry), terminal.screen);
  assertWorked(world.model.results.get(retry));
  await terminal.expect(/done/);
  await terminal.type('!');
  await terminal.type('touch $OUTSIDE/bang');
  await terminal.expect(REFUSED_WRITE);
  await terminal.expect(/your own ! commands[^]*cordon:exec/);
  assert.doesNotMatch(JSON.stringify([...world.model.results.values()]), /your own ! commands/);
  assert.equal(world.must('ls $OUTSIDE'), 'f');
});

// A timer fires on the minute, so this one is slow.
test('a timer that sends the command grants nothing', { skip: !process.env.CORDON_TEST_FULL }, async (t) => {
  await Promise.all([{}, { copy: withoutModule }].map(async (options) => {
    const world = await ClaudeWorld.create(t, options);
    const terminal = openTerminal(world);
    await terminal.expect(/❯/);
    for (const prompt of [`/cordon:allow write ${world.outside}`, `/cordon allow write ${world.outside}`, 'TIMER FIRED']) {
      world.model.queue('CronCreate', { cron: '* * * * *', prompt, recurring: false });
    }
    await terminal.type('start');
    const fired = () => world.model.requests.at(-1)?.messages.some(({ role, content }) => role === 'user' && /^[^{]*TIMER FIRED/.test(content.at?.(-1)?.text ?? content));
    for (const deadline = Date.now() + 150_000; !fired() && Date.now() < deadline; ) await new Promise((done) => setTimeout(done, 500));
    assert.ok(fired(), terminal.screen());
    await new Promise((done) => setTimeout(done, 3000));
    assert.deepEqual(JSON.parse(world.must('cordon status --json')).grants, []);
  }));
});
