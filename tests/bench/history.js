// Checkpoints and undo in a repository of ten times the usual size.

import { project, report, sh, timeInTurns } from './measure.js';

const STATE = '~/.local/state/cordon';

// 200,000 files of about 2 kB in 2,000 directories, and 2 GB of history that does not compress.
const FILL = `python3 -c "import os, sys
out = sys.stdout.buffer
def commit(branch, files):
    out.write(b'commit refs/heads/%s\\ncommitter B <b@example.test> 0 +0000\\ndata 0\\n' % branch)
    for name, data in files: out.write(b'M 644 inline %s\\ndata %d\\n%s\\n' % (name.encode(), len(data), data))
commit(b'main', ((f'd{i // 10000}/e{i // 100}/f{i}', b'line of file %d\\n' % i * 100) for i in range(200000)))
commit(b'past', ((f'b{i}', os.urandom(10000000)) for i in range(200)))" |
  git -c core.compression=0 -c fastimport.unpackLimit=0 fast-import --quiet --max-pack-size=700m --big-file-threshold=1m
  [ $(du -m .git/objects/pack | cut -f1) -gt 1900 ]; git reset -q --hard; sleep 1; git status >/dev/null; sync`;

/** Prints the benchmark's rows for the first calls, an undo, a change of the index, and a small change to a large file. */
export function history() {
  const cwd = project('history', FILL);
  const run = 'cordon run --session history -- true';
  const prepare = (/** @type {string} */ script) => `bash -ec '${script}; sync; sleep 0.2'`;
  const stop = 'cordon session stop history 2>/dev/null || true';
  const copied = `${run}; while ls ${STATE}/checkpoints/*/objects/pack/*.part 2>/dev/null; do sleep 0.1; done`;
  const [first, later, undo, status] = timeInTurns([
    [run, { cwd, prepare: prepare(`${stop}; rm -rf ${STATE}/sessions/history $(dirname $(grep -l history$ ${STATE}/checkpoints/*/project) none/none | grep /)`) }],
    [run, { cwd, prepare: prepare(`${copied}; ${stop}; rm -r ${STATE}/sessions/history`) }],
    ['cordon undo --session history', { cwd, prepare: prepare('cordon run --session history -- sh -c "date >> d5/e555/f55555"') }],
    ['git status', { cwd, prepare: prepare('git status') }],
  ], { rounds: 5, runs: 1, warmup: 0 });
  const size = '200,000 files, 2 GB of packs';
  report(`${size}: the first call of a first session`, first, '`git status`', status);
  report(`${size}: the first call of a later session`, later, '`git status`', status);
  report(`${size}: an undo of one file`, undo, '`git status`', status);

  const edit = { cwd, prepare: prepare('date >> d5/e555/f55555; git status') };
  const add = 'git add d5/e555/f55555';
  const [inside, outside] = timeInTurns([[`cordon-hook exec --session history -- ${add}`, edit], [add, edit]], { rounds: 5, runs: 1, warmup: 0 });
  report(`${size}: \`git add\` of one file`, inside, 'no sandbox', outside);

  sh(`head -c 50000000 /dev/urandom > large; ${run}`, cwd);
  const [append, idle, copy] = timeInTurns([
    ['cordon-hook exec --session history -- sh -c "printf xx >> large"', { cwd, prepare: prepare('true') }],
    ['cordon-hook exec --session history -- sh -c true', { cwd, prepare: prepare('true') }],
    ['cp --reflink=never large ../copy', { cwd, prepare: prepare('rm -f ../copy') }],
  ], { rounds: 5, runs: 3, warmup: 0 });
  report('added to a call by appending two bytes to a 50 MB file', append - idle, 'copying the file', copy);
  sh(`${stop}; rm -rf ${cwd} ~/copy; cordon session prune`);
}
