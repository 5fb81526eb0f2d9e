// Plays one user's day against the installed Cordon, and prints each answer as JSON. Stored state names its paths, so
// this runs in a mount namespace of its own, where the home is always /mnt/home.
//
//   unshare -Urm node play.js fresh SCRATCH [ARCHIVE]    starts from nothing; leaves the home in ARCHIVE
//   unshare -Urm node play.js stored SCRATCH ARCHIVE     goes on from the home in ARCHIVE

import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import readline from 'node:readline';

const [mode, scratch, archive] = process.argv.slice(2);
const installed = path.resolve(execFileSync('sh', ['-c', 'command -v cordon'], { encoding: 'utf8' }), '../..');
for (const name of ['home/project', 'outside', 'prefix']) fs.mkdirSync(`${scratch}/${name}`, { recursive: true });
execFileSync('mount', ['--bind', scratch, '/mnt']);
execFileSync('mount', ['--bind', installed, '/mnt/prefix']);

const options = { cwd: '/mnt/home/project', env: { HOME: '/mnt/home', PATH: '/mnt/prefix/bin:/usr/bin:/bin', LC_ALL: 'C' }, encoding: 'utf8' };
const must = (script) => execFileSync('bash', ['-ec', script], options);
const answers = [];

function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Notes a command's exit status and what it prints on stdout. */
function ask(command) {
  const { status, stdout } = spawnSync('bash', ['-c', command], { ...options, input: '' });
  const lines = stdout.split('\n').filter(Boolean).map(parse);
  answers.push({ command, status, lines });
  return lines[0];
}

const verb = (words) => ask(`cordon ${words.replace(/^\S+/, '$& --session day --json')}`);
const call = (script) => ask(`cordon-hook exec --session day -- bash -c '${script}'`);
const hook = (agent, event) => ask(`exec cordon-hook ${agent} <<< '${JSON.stringify({ session_id: 'talk', cwd: options.cwd, ...event })}'`);

async function askMcp(requests) {
  const server = spawn('cordon', ['mcp', '--session', 'day'], options);
  const replies = readline.createInterface(server.stdout)[Symbol.asyncIterator]();
  for (const [id, [method, params]] of requests.entries()) {
    server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
    answers.push({ command: `mcp ${method} ${JSON.stringify(params)}`, lines: [JSON.parse((await replies.next()).value)] });
  }
  server.stdin.end();
  await once(server, 'exit');
}

const PROFILE = {
  version: 1,
  description: 'every key of the format',
  warning: 'it is only an example',
  extends: ['default'],
  files: { project: 'write', home: 'layer', read: ['~/.ssh/config'], write: ['/mnt/outside/open'], layer: ['/mnt/outside/layered'], protect: ['kept'], hide: ['**/*.pem'], redact: ['~/.toolrc'] },
  network: { allow: ['a.test', '*.b.test:8443'], deny: ['c.b.test'], packages: ['mirror.test'], registries: false, publish: false, unlisted_fetch: false },
  sockets: ['/mnt/outside/socket'],
  env: { pass: ['MY_TOKEN'], drop: ['EDITOR'], set: { GREETING: 'hello' } },
  tools: { allow: ['mcp__a__*'], ask: ['mcp__b__*'], deny: ['WebSearch'], auto_approve: false, confined_files: false },
  taint: { by: ['web'], trusted: ['a.test'], suspend: ['sockets'] },
  secrets: { API_KEY: { from: { file: '~/.api-key' }, hosts: ['api.test'], methods: ['GET'], paths: ['/v1'], headers: ['authorization'], max_requests: 5, git_user: 'me', enabled: false } },
  limits: { temp_mb: 500 },
  system: { gpu: false, mach_services: ['com.example.service'] },
};

async function firstDay() {
  must(`mkdir -p ~/.config/cordon/profiles ~/.config/{tool,other} ~/.ssh /mnt/outside/{open,layered,saved,once,session}
    echo PRIVATE | tee ~/.api-key > ~/.ssh/id; echo real | tee ~/.edited ~/.deleted ~/.config/tool/old ~/.config/other/old
    printf '[user]\\nname = Test\\nemail = test@example.test\\n' > ~/.gitconfig
    echo '${JSON.stringify(PROFILE, null, 1)}' > ~/.config/cordon/profiles/mine.json
    echo '{"version": 1, "profile": "mine", "checkpoint_limit_mb": 100}' > ~/.config/cordon/config.json
    echo '{"network": {"allow": ["project.test"]}}' > .cordon.json
    git init -q --template= -b main; echo one > file; git add .; git commit -qm first; echo mine > untracked`);
  ask('cordon run --session day -- true');
  for (const script of ['exit 3', 'kill -TERM $$', 'exec missing-program', 'exec ./file']) call(script);
  for (const words of ['policy check mine', 'policy check missing', 'policy show', 'policy show --backend seatbelt', 'doctor --quick', 'accept landlock', 'setup pi', 'setup pi --remove', 'no-such-verb'])
    ask(`cordon ${words} --json`);
  ask('cordon-hook exec --session nobody -- true');

  verb(`trust ${verb('trust').hash}`);
  for (const words of ['allow write /mnt/outside/saved --save', 'deny net saved.test --save', 'allow write /mnt/outside/session', 'allow net db.test:5432 --for 300d', 'allow read ~/.ssh/id',
    'allow socket /mnt/outside/other', 'allow env OTHER_TOKEN', 'allow tool Unknown', 'allow secret API_KEY', 'deny read ~/.edited.bak', 'revoke read ~/.ssh/id', 'revoke net never.test',
    'allow write /mnt/outside/once --once', 'allow raed x', 'profile', 'profile +offline', 'profile -offline', 'untaint'])
    verb(words);
  call('echo two > file; git commit -qam second');
  call('rm untracked; echo three > file');
  call('echo dropped > ~/.dropped');
  call('echo landed > ~/.landed; echo held >> ~/.edited; rm ~/.deleted; echo new > ~/.added; rm -r ~/.config/tool; mkdir ~/.config/tool; echo new > ~/.config/tool/new; rm -r ~/.config/other');
  call('echo planted > prepared; mv prepared .envrc');
  for (const words of ['discard ~/.dropped', 'apply ~/.landed', 'apply ~/.nothing', 'undo', 'undo 99', 'exec true']) ask(`cordon ${words.replace(/^\S+/, `$& --session day${words.startsWith('exec') ? '' : ' --json'}`)}`);

  const tool = (name, input) => ['tools/call', { name, arguments: input }];
  await askMcp([
    ['initialize', { protocolVersion: '2025-06-18', capabilities: {} }],
    ['tools/list', {}],
    tool('run', { command: 'echo $GREETING; exit 2', directory: '.', timeout_seconds: 60 }),
    tool('write', { path: 'note', content: 'a\nb\n' }),
    tool('edit', { path: 'note', old_text: 'a', new_text: 'c', replace_all: true }),
    tool('read', { path: 'note', offset: 1, limit: 1 }),
    tool('write', { path: '/mnt/outside/refused.txt', content: '' }),
    tool('fetch', { url: 'http://refused.test/', offset: 0 }),
    tool('why', { kind: 'read', target: '~/.ssh/id' }),
    tool('request_access', { kind: 'net', target: 'wanted.test', reason: 'the docs are there' }),
    tool('request_access', { kind: 'env', target: 'UNWANTED_TOKEN', reason: 'to see it' }),
    tool('status', {}),
  ]);
  verb('deny 4');

  hook('claude-code', { hook_event_name: 'SessionStart' });
  for (const file_path of ['file', '~/.ssh/id']) hook('claude-code', { hook_event_name: 'PreToolUse', tool_name: 'Read', tool_input: { file_path } });
  ask('echo nonsense | cordon-hook claude-code');
}

function look() {
  for (const words of ['status', 'diff', 'undo --list', 'learn', 'log --denied', 'trust', 'log']) verb(words);
  if (mode === 'fresh') {
    // What the supervisor notices during a call comes before or after its exit, and in one piece or several.
    const { lines } = answers.at(-1);
    const first = lines.find(({ event }) => event === 'layered');
    answers.at(-1).lines = lines.filter((line) => line.event !== 'layered' || line === first).sort((a, b) => a.event.localeCompare(b.event));
  }
  for (const target of ['write /mnt/outside/saved/f', 'write /mnt/outside/session/f', 'write /mnt/outside/once/f', 'read a.pem', 'write kept', 'net project.test', 'net saved.test', 'net db.test:5432',
    'socket /mnt/outside/other', 'env OTHER_TOKEN', 'tool mcp__b__x', 'secret API_KEY'])
    verb(`why ${target}`);
}

function secondDay() {
  look();
  ask('cordon log --session day --all | cut -c 11-');
  call('cat ~/.edited ~/.added ~/.config/tool/*; ls -A ~/.config ~/.deleted 2>/dev/null');
  for (const words of ['allow 3', 'apply', 'apply .envrc', 'diff']) verb(words);
  ask('cat ~/.edited ~/.added ~/.config/tool/* .envrc; ls -A ~/.config ~/.deleted');
  for (const number of [3, 2, 1]) {
    verb(`undo ${number}`);
    ask('cat file untracked note; git log --format=%s');
  }
  ask('cordon status --session talk --json');
  ask('cat ~/.config/cordon/landlock-accepted.json');
  ask('cordon session stop day --json');
}

/** An archive keeps no inode and no change time, by which a layer knows that a real file is as it was. */
function renewBases() {
  for (const file of must('find ~/.local/state/cordon -name bases').split('\n').filter(Boolean)) {
    const fields = fs.readFileSync(file, 'utf8').split('\0');
    for (let i = 0; i + 2 < fields.length; i += 3) {
      if (fields[i + 1] !== '-') fields[i + 1] = `${Date.now()}000000`;
      if (!/^\d+:/.test(fields[i + 2])) continue;
      const { ino, size, ctimeNs } = fs.lstatSync(fields[i], { bigint: true });
      fields[i + 2] = `${ino}:${size}:${ctimeNs}`;
    }
    fs.writeFileSync(file, fields.join('\0'));
  }
}

/** Grants that were given for a time have that time again. */
function renewGrants() {
  const file = '/mnt/home/.local/state/cordon/sessions/day/session.json';
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(/"expires": [1-9]\d+/g, `"expires": ${Date.now() + 3_600_000}`));
}

const TAR = "tar --xattrs --xattrs-include='user.overlay.opaque' -C /mnt";
try {
  if (mode === 'fresh') {
    await firstDay();
    look();
    ask('cordon session list --json');
    // As at a shutdown: the sessions stay live, with their grants, and their supervisors end.
    for (const { supervisor } of JSON.parse(must('cordon session list --json'))) must(`kill ${supervisor}; while grep -qsv ') Z' /proc/${supervisor}/stat; do sleep 0.05; done`);
    if (archive) must(`${TAR} --sort=name --exclude=work --exclude=self-test -czf ${archive} home outside`);
  } else {
    must(`${TAR} -xpzf ${archive}; sleep 0.05`);
    renewBases();
    renewGrants();
    hook('claude-code', { hook_event_name: 'SessionStart', source: 'resume' });
    secondDay();
  }
} finally {
  must('for id in day talk; do cordon session stop $id || true; done');
}
console.log(`[\n${answers.map((answer) => JSON.stringify(answer)).join(',\n')}\n]`);
