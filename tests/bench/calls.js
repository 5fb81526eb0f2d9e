// What a call costs, under `default`, in a home with the usual secrets.

import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import readline from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { claude } from './claude.js';
import { history } from './history.js';
import { median, project, report, sh, timeInTurns } from './measure.js';

const { HOME } = process.env;
const BWRAP = 'bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc /bin/true';
const call = (session, command = '/bin/true') => `cordon-hook exec --session ${session} -- ${command}`;
const start = (session, directory, profile = 'default') => sh(`cordon run --profile ${profile} --session ${session} -- true 2>/dev/null`, directory);
const files = (count) => `python3 -c "import os
for i in range(${count}):
    if i % 100 == 0: os.makedirs(f'd{i // 10000}/e{i // 100}')
    open(f'd{i // 10000}/e{i // 100}/f{i}', 'w').write(str(i % 1000))"`;

const nestedProject = () => project('nested', 'for i in {1..200}; do git init -q -b main vendor$i; done');
const sessionCalled = (name) => JSON.parse(sh('cordon session list --json')).find(({ session }) => session === name);

/**
 * A session's supervisor and its children.
 * @param {string} name
 * @returns {number[]}
 */
function processesOf(name) {
  const { supervisor } = sessionCalled(name);
  return [supervisor, ...sh(`cat /proc/${supervisor}/task/*/children`).split(/\s+/).filter(Boolean).map(Number)];
}

/**
 * Only a process's clock also counts its threads that have ended. Its id is made as clock_getcpuclockid() does.
 * @param {number[]} processes
 * @returns {number}
 */
const processorMs = (processes) => Number(sh(`python3 -c 'import time; print(sum(time.clock_gettime(~pid << 3 | 2) for pid in [${processes}]) * 1000)'`));

/**
 * Two projects with the same content: one for the session, and one for the runs without a sandbox.
 * @param {string} name
 * @param {string} [fill] A script that fills a project.
 * @returns {string[]}
 */
const twinProjects = (name, fill) => [name, `${name}-plain`].map((each) => project(each, fill));

/**
 * A command that clears up after a run, and then waits until the session and the disk are at rest.
 * @param {string} session
 * @param {string} clear
 * @returns {string}
 */
const afresh = (session, clear) => `sh -ec "${clear}; cordon undo --list --session ${session} >/dev/null; sync; sleep 1"`;

sh(`mkdir -p ~/{.ssh,.aws,.gnupg,.claude,.config/gh,.config/cordon/profiles}; touch ~/{.bash_history,.claude.json}
  echo registry=https://npm.example.test/ > ~/.npmrc; printf '[user]\nname = B\nemail = b@example.test\n[gc]\nauto = 0\n' > ~/.gitconfig`);
const small = project('project');
start('small', small);

const measures = {
  call() {
    // A session keeps the backend that it has started with.
    sh('bwrap --dev-bind / / --unshare-user --disable-userns cordon run --session landlock -- true 2>/dev/null', small);
    process.kill(sessionCalled('landlock').supervisor);
    sh(`sleep 1; ${call('landlock')}`, small);
    if (JSON.parse(sh('cordon policy show --session landlock --json')).backend !== 'landlock') throw new Error('the session does not have the Landlock backend');
    const [ours, alone, peer] = timeInTurns([[call('small'), { cwd: small }], [call('landlock'), { cwd: small }], [BWRAP]], { runs: 100 });
    report('`cordon-hook exec -- /bin/true`', ours, '`bwrap --unshare-all`', peer);
    report('the same with the Landlock backend', alone, '`bwrap --unshare-all`', peer);
    sh('cordon session stop landlock');
  },

  run() {
    const pause = { cwd: small, prepare: 'sleep 0.1' };
    const [ours, bare, peer] = timeInTurns([['cordon run -- /bin/true', pause], ['cordon --version', pause], [BWRAP, pause]], { rounds: 5, runs: 10, warmup: 1 });
    report('`cordon run -- /bin/true`, which also starts and ends its session', ours, '`bwrap --unshare-all`', peer);
    report('`cordon --version`', bare, '`bwrap --unshare-all`', peer);
  },

  async nested() {
    const crowded = nestedProject();
    start('nested', crowded);
    // Cordon looks again at what has changed in the last seconds.
    await sleep(3000);
    const sessions = [['nested', crowded], ['small', small]];
    const used = sessions.map(() => []);
    for (let round = 0; round < 7; round++) {
      for (const [index, [name, directory]] of sessions.entries()) {
        const processes = processesOf(name);
        const before = processorMs(processes);
        sh(`for i in {1..200}; do ${call(name)}; done; sleep 0.3`, directory);
        used[index].push((processorMs(processes) - before) / 200);
      }
    }
    report("200 nested repositories: the supervisor's processor time for a call", median(used[0]), 'an empty project', median(used[1]));
    const [ours, empty] = timeInTurns(sessions.map(([name, cwd]) => [call(name), { cwd }]), { rounds: 5, runs: 20 });
    report('200 nested repositories: the whole call', ours, 'an empty project', empty);
    sh(`cordon session stop nested; rm -rf ${crowded}`);
  },

  event() {
    const event = { session_id: 'c', cwd: small, tool_use_id: 't', tool_name: 'Bash', tool_input: { command: 'true' } };
    const env = { ...process.env, CLAUDE_ENV_FILE: `${HOME}/.claude/session-env/c/sessionstart-hook-0.sh` };
    spawnSync('cordon-hook', ['claude-code'], { env, input: JSON.stringify({ ...event, hook_event_name: 'SessionStart' }) });
    fs.writeFileSync(`${HOME}/.event`, JSON.stringify({ ...event, hook_event_name: 'PreToolUse' }));
    // This hyperfine cannot give a command its input.
    const [ours, peer] = JSON.parse(sh(`python3 -c "import os, shutil, statistics, time
def once(*argv):
    began = time.perf_counter()
    status = os.waitpid(os.posix_spawn(argv[0], argv, {'HOME': '${HOME}'}, file_actions=[(os.POSIX_SPAWN_OPEN, 0, '${HOME}/.event', os.O_RDONLY, 0)]), 0)[1]
    assert status == 0
    return (time.perf_counter() - began) * 1000
hook = shutil.which('cordon-hook')
print([statistics.median(each) for each in zip(*[(once(hook, 'claude-code'), once('/bin/true')) for _ in range(1000)])])"`));
    report('one PreToolUse event', ours, '`/bin/true`', peer);
    sh('cordon session stop c');
  },

  claude,

  first() {
    fs.writeFileSync(`${HOME}/.srt.json`, JSON.stringify({ network: { allowedDomains: [], deniedDomains: [] }, filesystem: { denyRead: [], allowWrite: ['.'], denyWrite: [] } }));
    const event = JSON.stringify({ session_id: 'f', cwd: small, hook_event_name: 'SessionStart' });
    fs.writeFileSync(`${HOME}/.start`, `cordon session stop f >/dev/null 2>&1; rm -rf ~/.local/state/cordon/sessions/f
      echo '${event}' | CLAUDE_ENV_FILE=~/.claude/session-env/f/sessionstart-hook-0.sh cordon-hook claude-code; sleep 0.2`);
    const [hosted, peer] = timeInTurns([
      [call('f'), { cwd: small, prepare: `bash ${HOME}/.start` }],
      [`srt --settings ${HOME}/.srt.json /bin/true`, { cwd: small }],
    ], { rounds: 5, runs: 4, warmup: 1 });
    report("a new session's first command, after the agent has started", hosted, 'one `srt` command', peer);
    sh('cordon session stop f');
  },

  checkpoints() {
    const large = project('large', `${files(100_000)}; git add .; git commit -qm all`);
    start('large', large);
    const [still, empty, changed, status] = timeInTurns([
      [call('large'), { cwd: large }], [call('small'), { cwd: small }],
      [call('large'), { cwd: large, prepare: 'sh -c "date +%N > d5/e555/f55555"' }], ['git status', { cwd: large }],
    ], { rounds: 5, runs: 20 });
    report('100,000 files: a call after no change', still, 'an empty project', empty);
    report('100,000 files: a call after a change to one', changed, '`git status`', status);
    sh(`cordon session stop large; rm -rf ${large}`);
  },

  history,

  scale() {
    const huge = project('huge', files(300_000));
    const some = (make) => Array.from({ length: 250 }, (_, index) => make(index));
    fs.writeFileSync(`${HOME}/.config/cordon/profiles/many.json`, JSON.stringify({
      extends: ['default'],
      files: { hide: ['**/*.pem', ...some((i) => `~/absent/${i}`)], protect: some((i) => `absent-${i}`) },
      network: { allow: some((i) => `host${i}.example.test`) },
      env: { drop: some((i) => `NAME_${i}`) },
    }));
    start('huge', huge, 'many');
    sh('j=~/.local/state/cordon/sessions/huge/journal.jsonl; yes "$(tail -n 2 $j)" | head -n 100000 >> $j');
    const [ours, empty] = timeInTurns([[call('huge'), { cwd: huge }], [call('small'), { cwd: small }]]);
    report('300,000 files, 1,000 rules, 100,000 journal entries', ours, 'an empty project', empty);
    sh(`cordon session stop huge; rm -rf ${huge}`);
  },

  build() {
    const sources = 'for i in 1 2 3 4; do echo "#include <iostream>\n#include <map>\nvoid f$i() { std::cout << std::map<int, int>{{$i, 1}}.size(); }" > $i.cpp; done';
    const [inside, outside] = twinProjects('build', sources);
    start('build', inside);
    const command = 'g++ -O2 -shared -fPIC 1.cpp 2.cpp 3.cpp 4.cpp -o lib.so';
    const [ours, plain] = timeInTurns([[call('build', command), { cwd: inside }], [command, { cwd: outside }]], { rounds: 9, runs: 1, warmup: 0 });
    report('a C++ build', ours, 'no sandbox', plain);
    sh('cordon session stop build');
  },

  async npm() {
    const [packages, rounds] = [300, 9];
    const [inside, outside] = twinProjects('npm', 'echo node_modules > .gitignore');
    const registry = spawn('node', [fileURLToPath(new URL('registry.js', import.meta.url)), inside, String(packages)], { stdio: ['ignore', 'pipe', 'inherit'] });
    try {
      const { value: address } = await readline.createInterface(registry.stdout)[Symbol.asyncIterator]().next();
      if (!address) throw new Error('the registry did not start');
      sh(`cp package.json package-lock.json ${outside}; NPM_CONFIG_REGISTRY=${address} cordon run --session npm -- true`, inside);
      const command = `npm ci --registry=${address} --no-audit --no-fund --no-update-notifier`;
      // Inside, the cache is in the home's layer. The other one has its own name, so that it does not show through there.
      const [layered, cache] = [`${HOME}/.npm`, `${HOME}/.npm-plain`];
      const [ours, plain] = timeInTurns([
        [call('npm', command), { cwd: inside, prepare: afresh('npm', call('npm', `rm -rf node_modules ${layered}`)) }],
        [`${command} --cache=${cache}`, { cwd: outside, prepare: afresh('npm', `rm -rf node_modules ${cache}`) }],
      ], { rounds, runs: 1, warmup: 0 });
      const downloads = Number(sh(`curl -fsS ${address}/downloads`));
      if (downloads !== 2 * rounds * packages) throw new Error(`not every run fetched each package once: there were ${downloads} downloads`);
      report(`\`npm ci\` of ${packages} packages`, ours, 'no sandbox', plain);
    } finally {
      registry.kill();
    }
    sh('cordon session stop npm');
  },

  unpack() {
    const [inside, outside] = twinProjects('unpack');
    start('unpack', inside);
    sh(`mkdir ~/.tree; cd ~/.tree; ${files(20_000)}; tar cf ~/tree.tar .`);
    const [command, prepare] = [`tar xf ${HOME}/tree.tar`, afresh('unpack', 'rm -rf d0 d1')];
    const [ours, plain] = timeInTurns([[call('unpack', command), { cwd: inside, prepare }], [command, { cwd: outside, prepare }]], { rounds: 9, runs: 1, warmup: 0 });
    report('unpacking 20,000 files', ours, 'no sandbox', plain);
    sh('cordon session stop unpack');
  },

  async stalls() {
    const directory = project('stalls');
    start('stalls', directory);
    // The job times how long each protected name lasts that it is asked to make. The listener cannot follow this path.
    fs.writeFileSync(`${directory}/plant.py`, `import os, sys, time
for line in sys.stdin:
    open('/proc/self/cwd/.envrc', 'w').close()
    began = time.perf_counter()
    while os.path.lexists('.envrc'): time.sleep(0.0001)
    print((time.perf_counter() - began) * 1000, flush=True)`);
    const job = spawn('sh', ['-c', call('stalls', 'python3 plant.py')], { cwd: directory, stdio: ['pipe', 'pipe', 'ignore'] });
    const sample = async () => {
      job.stdin.write('\n');
      const planted = Number((await once(job.stdout, 'data'))[0]);
      const began = performance.now();
      sh('cordon status --session stalls');
      const asked = performance.now() - began;
      await sleep(300);
      return [planted, asked];
    };
    const atRest = [];
    while (atRest.length < 30) atRest.push(await sample());
    sh('for i in 1 2 3 4 5 6 7 8; do head -c 125000000 /dev/urandom > big$i; done', directory);
    const waiting = spawn('sh', ['-c', call('stalls')], { cwd: directory, stdio: 'ignore' });
    const during = [];
    await sleep(300);
    while (waiting.exitCode === null) during.push(await sample());
    job.stdin.end();
    for (const [index, what] of ['a protected name lasts', '`cordon status`'].entries()) {
      const of = (samples) => median(samples.map((each) => each[index]));
      report(`while 1 GB is checkpointed: ${what}`, of(during), 'at rest', of(atRest));
    }
    sh(`cordon session stop stalls; rm -rf ${directory}`);
  },

  async idle() {
    const processes = processesOf('small');
    await sleep(2000);
    const before = processorMs(processes);
    await sleep(20_000);
    const percent = (processorMs(processes) - before) / 20_000 * 100;
    const kilobytes = processes.reduce((sum, pid) => sum + Number(/Pss:\s+(\d+)/.exec(fs.readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))[1]), 0);
    console.log(`\nAn idle session: ${(kilobytes / 1024).toFixed(1)} MB in ${processes.length} processes, ${percent.toFixed(3)}% of a core`);
  },

  seatbelt() {
    const crowded = nestedProject();
    const sizeIn = (directory) => Buffer.byteLength(sh('cordon policy show --backend seatbelt 2>/dev/null', directory)).toLocaleString('en');
    console.log(`\nThe Seatbelt profile: ${sizeIn(small)} bytes, and ${sizeIn(crowded)} with 200 nested repositories\n`);
    sh(`rm -rf ${crowded}`);
  },
};

console.log('| Measure | ms | Beside | ms | Ratio |\n|---|---|---|---|---|');
try {
  const unknown = process.argv.slice(2).find((name) => !['network', 'containers'].includes(name) && !Object.hasOwn(measures, name));
  if (unknown) throw new Error(`there is no measure called ${unknown}`);
  for (const [name, measure] of Object.entries(measures)) {
    if (process.argv.length === 2 || process.argv.includes(name)) await measure();
  }
} finally {
  sh('cordon session stop small');
}
