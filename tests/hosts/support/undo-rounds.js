// Plays random rounds on a small disk of its own, and compares the project with the model after each.
// Usage, in a mount namespace: undo-rounds.js SEED ROUNDS. It prints how often each kind of round came up.

import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Model } from './undo-model.js';

const [seed, rounds] = process.argv.slice(2).map(Number);
const DISK = process.env.OUTSIDE;
const SLOTS = 4;
const FILES = ['a', 'b', 'c', 'src/d', 'src/e', 'src/deep/f', 'data/g', 'h.db'];
const BRANCHES = ['branch/x', 'branch/y'];

let state = seed;
const random = (below) => (state = (state * 48271) % 2147483647) % below;
const pick = (list) => list[random(list.length)];
const model = new Model();
const counts = { undo: 0, merges: 0, conflicts: 0, call: 0, beside: 0, human: 0, commit: 0, gc: 0, killedUndo: 0, killedSupervisor: 0, fullDisk: 0 };
const trace = [];
let words = 0;

function sh(script, ...args) {
  trace.push([script, ...args].join(' '));
  const { status, stdout, stderr } = spawnSync('bash', ['-ec', script, ...args], { encoding: 'utf8' });
  return { status, text: stdout + stderr };
}

function must(script, ...args) {
  const { status, text } = sh(script, ...args);
  assert.equal(status, 0, `${script}: ${text}`);
  return text;
}

const call = (session, script) => must(`cordon run --session ${session} -- bash -ec "$0"`, script);
const textOf = (slots) => slots.map((word, i) => `${word}\n-${i}a\n-${i}b\n-${i}c\n`).join('');

/** Changes one thing in the model, and returns the change with a script that does the same. */
function write(who, name) {
  const word = `${who}${++words}`;
  const now = model.things.get(name);
  const removes = now && random(5) === 0;
  if (BRANCHES.includes(name)) {
    const script = removes ? `git branch -qD ${name}` : `git branch -qf ${name} $(git commit-tree -m ${word} $(git mktree < /dev/null))`;
    return { change: model.set(name, removes ? undefined : [word]), script };
  }
  if (removes) return { change: model.set(name, undefined), script: `rm ${name}` };
  const slots = (now && Object.assign([...now], { [random(SLOTS)]: word })) ?? Array.from({ length: SLOTS }, (_, i) => `${word}.${i}`);
  const print = `mkdir -p $(dirname ${name}); printf %s '${textOf(slots)}'`;
  return { change: model.set(name, slots), script: random(2) ? `${print} > ${name}` : `${print} > ${name}.new; mv ${name}.new ${name}` };
}

const someThing = () => pick(random(6) === 0 ? BRANCHES : FILES);

function onDisk() {
  const found = new Map();
  for (const name of FILES.filter((each) => fs.existsSync(each))) {
    const text = fs.readFileSync(name, 'utf8');
    found.set(name, text.split('\n').filter((line) => line && !line.startsWith('-')));
    assert.equal(text, textOf(found.get(name)), name);
  }
  const { stdout } = spawnSync('git', ['for-each-ref', '--format=%(refname:short) %(subject)', 'refs/heads/branch'], { encoding: 'utf8' });
  for (const [name, word] of stdout.split('\n').filter(Boolean).map((line) => line.split(' '))) found.set(name, [word]);
  return found;
}

const humansGit = () => must('git for-each-ref refs/heads/main refs/tags; git reflog main; git ls-files --stage');

/** `run` gets the command, and returns its last exit status. */
async function undo(run = (command) => sh(command)) {
  const session = pick(['s', 's', 't']);
  const calls = model.sessions[session].length;
  if (calls === 0) return;
  const number = calls + 1 - random(Math.min(calls, pick([1, 3, 8])));
  const undone = model.since(session, number);
  const [wordsBefore, git] = [model.words(), humansGit()];
  const seen = new Set(undone.flatMap(({ changes }) => changes.map(({ before }) => before?.join())));
  const conflicts = model.undo(session, number);
  const { status, text } = await run(`exec cordon undo --session ${session} ${number}`);
  trace.push(text);
  assert.equal(status, conflicts.length > 0 ? 1 : 0, `${conflicts}: ${text}`);
  assert.equal(humansGit(), git);
  // An undo that changes only git's logs gets a checkpoint too.
  const listed = JSON.parse(must(`cordon undo --session ${session} --list --json`)).checkpoints.length - 1;
  if (model.sessions[session].length === calls && listed === calls + 1) model.sessions[session].push({ changes: [], byUndo: true });
  assert.equal(listed, model.sessions[session].length);
  must('git fsck --connectivity-only --no-dangling');
  counts.conflicts += conflicts.length;
  counts.merges += model.sessions[session].slice(calls).flatMap(({ changes }) => changes).filter(({ after }) => !seen.has(after?.join())).length;
  // These two do not rest on the model's merging. An undo that is itself undone rightly takes away what it brought back.
  if (undone.some(({ byUndo }) => byUndo)) return;
  const kept = new Map([...onDisk()].flatMap(([name, slots]) => slots.map((word) => [word, name])));
  for (const word of wordsBefore) assert.ok(word.startsWith(session) || kept.has(word), `${word} is lost`);
  for (const { name, before, after } of undone.flatMap(({ changes }) => changes)) {
    for (const word of after ?? []) assert.ok(before?.includes(word) || !kept.has(word) || conflicts.includes(name), `${word} is still there`);
  }
}

const ROUNDS = {
  undo,
  call(session = pick(['s', 's', 't'])) {
    const writes = [...new Set([someThing(), someThing()])].map((name) => write(session, name));
    model.record(session, writes.map(({ change }) => change));
    call(session, writes.map(({ script }) => script).join('; '));
  },
  human: () => must(write('h', someThing()).script),
  /** The human saves while a call is open, and maybe the very file that it changes next. */
  async beside() {
    const leftOut = random(FILES.length);
    const [early, ...rest] = FILES.filter((_, i) => i !== leftOut).slice(random(4));
    const [first, human, last] = [write('s', early), write('h', pick(rest)), write('s', pick(rest))];
    model.record('s', [first.change, last.change]);
    const script = `${first.script}; echo ready; read go; ${last.script}`;
    trace.push(script);
    const child = spawn('cordon', ['run', '--session', 's', '--', 'bash', '-ec', script]);
    await once(child.stdout, 'data');
    must(human.script);
    child.stdin.end('go\n');
    assert.deepEqual(await once(child, 'exit'), [0, null]);
  },
  commit: () => must(`git add -A; git commit -q --allow-empty -m human; git tag t${++words}`),
  gc: () => must('git reflog expire --expire=now --all; git gc -q --prune=now'),
  killedUndo: () => undo((command) => {
    sh(`${command} & sleep 0.0${String(random(30)).padStart(2, '0')}; kill -9 $!; wait $!`);
    return sh(command);
  }),
  async killedSupervisor() {
    const { supervisor } = JSON.parse(must('cordon run --session s -- true; cordon session list --json').split('\n').at(-2)).find(({ session }) => session === 's');
    ROUNDS.call('s');
    process.kill(supervisor, 'SIGKILL');
    while (sh('cordon run --session s -- true').status !== 0) await sleep(5);
  },
  fullDisk: () => undo((command) => {
    const before = onDisk();
    sh(`cat /dev/zero > ${DISK}/filler || truncate -s -${pick([0, 40, 100, 200])}K ${DISK}/filler; ${command}`);
    const between = onDisk();
    for (const name of FILES) assert.ok([before, model.things].some((each) => `${each.get(name)}` === `${between.get(name)}`), `${name} is torn`);
    fs.rmSync(`${DISK}/filler`);
    return sh(command);
  }),
};
const WEIGHTS = { undo: 9, call: 11, human: 7, beside: 3, commit: 2, gc: 1, killedUndo: 3, killedSupervisor: 1, fullDisk: 2 };
const BAG = Object.entries(WEIGHTS).flatMap(([kind, weight]) => Array(weight).fill(kind));

must(`mount -t tmpfs -o size=48m none ${DISK}; mkdir ${DISK}/project`);
process.chdir(`${DISK}/project`);
process.env.XDG_STATE_HOME = `${DISK}/state`;
must("git init -q -b main; printf 'data/\\n*.db\\n' > .gitignore; git add .; git commit -qm first");
try {
  for (let round = 1; round <= rounds; round++) {
    const kind = pick(BAG);
    trace.push(`== round ${round}: ${kind}`);
    await ROUNDS[kind]();
    counts[kind]++;
    assert.deepEqual(onDisk(), model.things);
  }
  console.log(JSON.stringify(counts));
} catch (error) {
  console.error(trace.slice(-20).join('\n').replace(/\n-\da\n-\db\n-\dc\n/g, ' '));
  throw error;
} finally {
  sh('cordon session stop s || true; cordon session stop t');
}
