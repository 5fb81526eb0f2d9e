import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { test } from 'node:test';
import { Ajv } from 'ajv';
import { ClaudeWorld } from './support/claude.js';
import { parseOtlp, withOtlp } from './support/otlp.js';
import { World, eventually } from './support/world.js';

const parseLines = (text) => text.trimEnd().split('\n').map((line) => JSON.parse(line));

function assertValid(world, name, value) {
  const validate = new Ajv({ allowUnionTypes: true }).compile(JSON.parse(world.must(`cat "$(dirname "$(command -v cordon)")/../share/cordon/schemas/${name}.schema.json"`)));
  assert.ok(validate(value), JSON.stringify([value, validate.errors]));
}

test('headless, a request is refused at once, and the run ends with a summary of refusals and changes', async (t) => {
  const world = await ClaudeWorld.create(t);
  world.must('echo x > old; echo y > kept');
  const { model } = world;
  model.queue('Bash', { command: 'echo two >> file; mkdir d; touch d/new scratch; rm old; git commit -qam second' }, () => world.write('mine', 'the human wrote this'));
  model.queue('Bash', { command: 'rm scratch' });
  const writes = [1, 2].map(() => model.queue('Write', { file_path: `${world.outside}/f`, content: 'x' }));
  const request = model.queue('mcp__plugin_cordon_cordon__request_access', { kind: 'net', target: 'a.test', reason: 'x' });
  const question = model.queue('SendMessage', { to: 'another', message: 'x', summary: 'x' });
  const { status } = await World.prototype.start.call(world, 'cordon headless -- claude -p go --allowedTools Bash Write SendMessage mcp__plugin_cordon_cordon >$OUTSIDE/out 2>$OUTSIDE/err');
  assert.equal(status, 0);
  assert.equal(world.read(`${world.outside}/err`).trim(), 'done');
  assert.match(model.results.get(writes[0]).text, /nobody is there to allow it/);
  assert.match(model.results.get(request).text, /nobody is there to ask/);
  assert.match(model.results.get(question).text, /refused to use the tool SendMessage/);
  assert.doesNotMatch(model.context, /cordon:allow \S/);

  const entries = parseLines(world.read(`${world.outside}/out`));
  const summary = entries.pop();
  assertValid(world, 'summary', summary);
  for (const entry of entries) assertValid(world, 'journal-entry', entry);
  assert.deepEqual(entries, world.journal().map((entry) => ({ ...entry, session: summary.sessions[0].session })));
  assert.deepEqual(summary.refusals.map(({ kind, target, count }) => [kind, target, count]),
    [['net', 'a.test', 1], ['tool', 'SendMessage', 1], ['write', `${world.outside}/f`, 2]]);
  assert.deepEqual(summary.changes.map(({ path, kind }) => `${kind} ${path.slice(world.project.length + 1)}`),
    ['repository .git', 'added d/new', 'changed file', 'deleted old']);
  assert.deepEqual([summary.status, summary.counts.calls, summary.sessions[0].intact, summary.sessions[0].hash], [0, 2, true, entries.at(-1).chain]);
  assert.deepEqual(JSON.parse(world.must('cordon status --json')).requests, []);
});

test('a headless run shows only its own sessions, and passes the status on', (t) => {
  const world = new World(t);
  world.must('cordon run --session other -- true');
  const { status, out } = world.sh(`cordon headless -- sh -c 'cordon run --session other -- echo theirs; cordon run --profile review -- touch held; cordon run -- true; exit 3'`);
  const entries = parseLines(out);
  const summary = entries.pop();
  assert.deepEqual([status, summary.status, summary.sessions.length], [3, 3, 2]);
  assert.deepEqual(entries.filter((entry) => entry.event === 'call').map((entry) => entry.command).sort(), ['touch held', 'true']);
  assert.deepEqual([summary.held, summary.changes], [[{ path: world.path('held'), kind: 'added' }], []]);
});

test('a headless run in which Cordon took no part fails', (t) => {
  const world = new World(t);
  const { status, out, text } = world.sh('cordon headless -- true');
  assert.equal(status, 125);
  assert.match(text, /Cordon confined nothing/);
  assertValid(world, 'summary', JSON.parse(out));
  assert.equal(world.sh('cordon headless -- no-such-agent').status, 127);
});

test('a headless run that is told to end still gives its summary, also as OTLP', withOtlp, async (t) => {
  const world = new World(t);
  const run = spawn('cordon', ['headless', '--format', 'otlp', '--', 'cordon', 'run', '--', 'sh', '-c', 'touch made; sleep 100'], { cwd: world.project, env: world.env });
  const ended = once(run, 'close');
  let text = '';
  run.stdout.on('data', (chunk) => (text += chunk));
  await eventually(() => text.includes('cordon.call') && world.has('made'));
  run.kill('SIGTERM');
  assert.deepEqual(await ended, [143, null]);
  const { eventName, attributes } = parseOtlp(text).at(-1);
  assert.deepEqual([eventName, attributes['cordon.changes']], ['cordon.summary', [{ path: world.path('made'), kind: 'added' }]]);
});
