import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { test } from 'node:test';
import { parseOtlp, withOtlp } from './support/otlp.js';
import { World, eventually } from './support/world.js';

const JOURNAL = '~/.local/state/cordon/sessions/s/journal.jsonl';
const HEAD = '~/.local/state/cordon/sessions/s/journal.head';
const sha256 = (text) => createHash('sha256').update(text).digest('hex');

function journalledWorld(t) {
  const world = new World(t);
  world.must('for word in one two three; do cordon run --session s -- echo $word; done');
  world.lines = () => world.read(JOURNAL).trimEnd().split('\n');
  world.verify = () => world.sh('cordon log --verify --session s');
  return world;
}

test('the chain is what the manual says, also with many writers at once', (t) => {
  const world = journalledWorld(t);
  world.must(String.raw`for i in $(seq 12); do cordon allow net h$i.test & cordon run --session s -- echo $'"\xff\n' & done >/dev/null; wait`);
  let hash = sha256('s');
  for (const [index, line] of world.lines().entries()) {
    hash = sha256(hash + line.slice(0, line.lastIndexOf(',"chain"')));
    assert.deepEqual([JSON.parse(line).seq, JSON.parse(line).chain], [index + 1, hash]);
  }
  assert.deepEqual(JSON.parse(world.must('cordon log --verify --json')), { session: 's', intact: true, problem: null, entries: 42, older_entries: 0, hash });
});

test('--verify finds an edit, a gap, a reordering, an addition and a cut', (t) => {
  const world = journalledWorld(t);
  const [lines, head] = [world.lines(), world.read(HEAD)];
  const pick = (...numbers) => numbers.map((number) => lines[number - 1]);
  const unsealed = (line) => line.replace(/,"seq".*/, '}');
  for (const [changed, problem] of [
    [lines.map((line) => line.replace('echo two', 'echo owt')), /line 3 was changed/],
    [[...pick(1, 2, 3, 4, 5), lines[5].replace('"status":0', '"status":1')], /line 6 was changed/],
    [pick(1, 2, 5, 6), /at line 3, entries 3 to 4 are missing/],
    [pick(2, 3, 4, 5, 6), /entry 1 is missing/],
    [pick(1, 3, 2, 4, 5, 6), /entry 3 stands before entry 2: they were reordered/],
    [pick(1, 2, 2, 3, 4, 5, 6), /repeated or moved/],
    [[...pick(1, 2), unsealed(lines[0]), ...pick(3, 4, 5, 6)], /line 3 has no hash/],
    [[unsealed(lines[0]), ...lines], /line 2, or one before it, was changed/],
    [pick(1, 2, 3, 4), /ends after entry 4, and 6 were written/],
    [lines.map(unsealed), /ends after entry 0/],
  ]) {
    world.write(JOURNAL, `${changed.join('\n')}\n`);
    const { status, text } = world.verify();
    assert.match(text, problem);
    assert.equal(status, 1);
  }
  world.write(JOURNAL, `${lines.join('\n')}\n`);
  assert.equal(world.verify().status, 0);
  for (const damage of [': >', 'rm']) {
    world.must(`${damage} ${HEAD}`);
    assert.match(world.verify().text, /journal\.head is gone or damaged/);
  }

  // Going on does not cover a cut up.
  world.write(HEAD, head);
  world.write(JOURNAL, `${pick(1, 2).join('\n')}\n`);
  world.must('cordon run --session s -- true');
  assert.match(world.verify().text, /entries 3 to 6 are missing/);
});

test('a journal of an earlier release opens, and the chain covers it once it goes on', (t) => {
  const world = journalledWorld(t);
  world.write(JOURNAL, world.read(JOURNAL).replace(/,"seq".*/g, '}'));
  world.must(`rm ${HEAD}`);
  assert.match(world.must('cordon log --verify'), /An earlier release wrote 6 lines without a hash\. They cannot be verified/);
  world.must('cordon run --session s -- true');
  assert.match(world.must('cordon log --verify'), /is intact\. Entry 2 is the last[^]*as they were when the chain began/);
  assert.equal(world.journal().length, 8);
  world.write(JOURNAL, world.read(JOURNAL).replace('echo one', 'echo eno'));
  assert.equal(world.verify().status, 1);
});

test('a crash between the entry and its head breaks nothing, and half a line swallows no entry', (t) => {
  const world = journalledWorld(t);
  const head = world.read(HEAD);
  world.must('cordon allow net a.test');
  world.write(HEAD, head);
  world.must('cordon log --verify; cordon allow net b.test; cordon log --verify');
  world.must(`printf '{"event":"ca' >> ${JOURNAL}; cordon allow net c.test`);
  assert.match(world.must('cordon log'), /allow net c\.test/);
  assert.match(world.verify().text, /line 9 has no hash/);
});

test("the export is OTLP by OpenTelemetry's own definitions, and has no secret's value", withOtlp, (t) => {
  const world = journalledWorld(t);
  const secrets = ['from-a-variable', 'from-a-file', 'from-the-npmrc', 'in-a-url', `ghp_${'a1B'.repeat(12)}`];
  world.env.SOURCE = secrets[0];
  world.write('~/token', `${secrets[1]}\n`);
  world.write('~/.npmrc', `//npm.test/:_authToken=${secrets[2]}\n`);
  world.write('~/.config/cordon/profiles/api.json', {
    secrets: { A: { from: { env: 'SOURCE' }, hosts: ['a.test'] }, B: { from: { file: '~/token' }, hosts: ['a.test'] } },
  });
  world.sh(`cordon profile +api; cordon allow net a.test --for 1h; cordon revoke all
    cordon exec true ${secrets.slice(0, 3).join(' ')} https://me:${secrets[3]}@a.test/ ${secrets[4]}; cordon run --session s -- curl -s http://b.test/`);
  const entries = world.journal();
  const text = world.must('cordon log --format otlp');
  for (const secret of secrets) assert.deepEqual([JSON.stringify(entries).includes(secret), text.includes(secret)], [true, false], secret);

  const records = parseOtlp(text);
  assert.deepEqual(records.map((record) => [record.eventName, Number(record.timeUnixNano.slice(0, -6)), record.attributes['cordon.chain']]),
    entries.map((entry) => [`cordon.${entry.event}`, Date.parse(entry.time), entry.chain]));
  const refusal = records.find((record) => record.eventName === 'cordon.refusal');
  assert.equal(refusal.severityNumber, 'SEVERITY_NUMBER_WARN');
  assert.match(refusal.body.stringValue, /b\.test/);
  assert.deepEqual(['service.name', 'session.id', 'cordon.remedy'].map((key) => refusal.attributes[key]), ['cordon', 's', { kind: 'net', target: 'b.test' }]);
  assert.throws(() => parseOtlp(text.replace('logRecords', 'records')), /no field named "records"/);
  assert.ok(parseOtlp(world.must('cordon log --format otlp --denied')).every((record) => record.severityText === 'WARN'));
});

test('with --follow the export goes on until the session ends', withOtlp, async (t) => {
  const world = journalledWorld(t);
  const follower = spawn('cordon', ['log', '--format', 'otlp', '--follow'], { cwd: world.project, env: world.env });
  const ended = once(follower, 'close');
  let text = '';
  follower.stdout.on('data', (chunk) => (text += chunk));
  await eventually(() => text.includes('three'));
  await world.start('cordon run --session s -- echo four; cordon session stop s');
  assert.deepEqual(await ended, [0, null]);
  assert.deepEqual(parseOtlp(text).map((record) => record.attributes['cordon.seq']), ['1', '2', '3', '4', '5', '6', '7', '8']);
});
