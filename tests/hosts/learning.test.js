// What a new user types, and what they are told.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ClaudeWorld } from './support/claude.js';
import { connect } from './support/mcp.js';
import { openTerminal } from './support/terminal.js';
import { World, eventually } from './support/world.js';

const grantsIn = (world, session = '') => JSON.parse(world.must(`cordon status --json ${session}`)).grants.map(({ text }) => text);

test('allow takes several targets or numbers, and infers only a kind that is clear', async (t) => {
  const world = new World(t);
  world.must("mkdir ~/a ~/b ~/'my notes'");
  const { run } = await connect(world);
  await run('touch ~/a/f; touch ~/b/f');
  for (const [typed, granted] of Object.entries({
    '1 2': ['write ~/a/f', 'write ~/b/f'],
    'example.com localhost:5432 DATABASE_URL': ['net example.com', 'net localhost:5432', 'env DATABASE_URL'],
    'net a.test, b.test read ~/a ~/my notes write ~/b': ['net a.test', 'net b.test', 'read ~/a', "read '~/my notes'", 'write ~/b'],
  })) {
    world.must(`cordon allow ${typed}`);
    assert.deepEqual(grantsIn(world), granted);
    world.must('cordon revoke all');
  }
  for (const [typed, answer] of Object.entries({
    '~/a': /"write .*\/a" or "read /, file: /"write file" or "read file"/, 'report.txt': /a path needs its kind/, GH_TOKEN: /"secret GH_TOKEN"/,
    'net example.com for 10m': /"for" does not look like another target/, 'example.com 99': /no refusal or request 99/, 'host example.com': /did you mean "net"/,
  })) {
    const { status, text } = world.sh(`cordon allow ${typed}`);
    assert.match(text, answer);
    assert.equal(status, 2);
    assert.deepEqual(grantsIn(world), []);
  }
});

test('grants and add-ons can be saved and taken back while no session runs', async (t) => {
  const world = new World(t);
  world.sh('mkdir ~/data; cordon run --session old -- touch ~/data/f');
  await eventually(() => world.must('cordon log --denied').includes('data/f'));
  world.must('cordon session stop old');
  assert.match(world.sh('cordon allow example.com').text, /no session is live[^]*--save/);
  world.must('cordon allow 1 example.com --save; cordon profile +debug --save');
  const start = (id, options = '') => JSON.parse(world.must(`cordon run --session ${id} ${options} -- true; cordon status --json; cordon session stop ${id} >/dev/null`));
  const saved = start('a');
  assert.deepEqual([saved.grants.map(({ text }) => text), saved.addons], [['write ~/data/f', 'net example.com'], ['debug']]);
  assert.deepEqual(start('b', '--profile default').addons, []);
  world.must('cordon revoke example.com write ~/data/f; cordon profile -debug --save');
  const cleared = start('c');
  assert.deepEqual([cleared.grants, cleared.addons], [[], []]);
  assert.equal(world.must('ls ~/.local/state/cordon/sessions'), 'a\nb\nc\nold');
});

test('a mistyped command gets a suggestion in plain words', (t) => {
  const world = new World(t);
  for (const [typed, answer] of Object.entries({
    alow: /did you mean cordon allow\?/, 'grant net a.test': /did you mean cordon allow\?/, '/cordon:status': /did you mean cordon status\?/,
    xyzzy: /no command "xyzzy"; cordon help lists them/, 'allow a.test --sav': /did you mean --save\?/, 'allow a.test --for': /--for needs a value/,
    'session lst': /did you mean list\?/, session: /say which of list, prune, stop/, 'status json': /did you mean --json\?/, 'setup claude': /did you mean claude-code\?/,
    import: /something is missing\nusage: cordon import FILE/, 'discard --restore x': /--restore does not take that value/, 'undo --list --exact': /cannot be combined/,
    'accept all': /usage: cordon accept landlock/, '--json status': /the command comes first/, 'help alow': /did you mean cordon allow\?/,
  })) {
    const { status, text } = world.sh(`cordon ${typed}`);
    assert.match(text, answer);
    assert.equal(status, 2, typed);
  }
});

test('every slash command has its help, and every option in that help exists', (t) => {
  const world = new World(t);
  const { commands } = JSON.parse(world.must('cordon help --json'));
  const files = world.must('ls "$(dirname "$(command -v cordon)")/../share/cordon/claude-code/commands"').split('\n');
  assert.deepEqual(commands.filter(({ slash }) => slash).map(({ name }) => `${name}.md`).sort(), files);
  for (const { name, summary } of commands) assert.ok(world.must(`cordon ${name} --help`).includes(summary), name);
  for (const { name, arguments: usage } of commands.filter((each) => !['run', 'mcp-wrap', 'profile', 'session', 'policy'].includes(each.name))) {
    for (const option of usage.match(/--[a-z-]+/g) ?? []) assert.doesNotMatch(world.sh(`cordon ${name} ${option} 1 --no-such`).text, new RegExp(`no option ${option}`));
  }
});

test('status leads with what waits, and folds the usual hosts', async (t) => {
  const world = new World(t);
  const { run, call } = await connect(world);
  await run('touch $OUTSIDE/f; echo x > ~/.toolrc');
  await call('request_access', { kind: 'net', target: 'wanted.test', reason: 'for the docs' });
  const text = world.must('cordon allow own.test >/dev/null; cordon status');
  assert.match(text, /^Session .*\n +requests +\/cordon:allow 2 for net wanted\.test.*\n +refused +\/cordon:allow 1 for write .*\n +to review /);
  assert.match(text, /network +own\.test\n +the usual package registries and code hosts.*\n +grants/);
  assert.doesNotMatch(world.must('cordon allow 1; cordon status'), /refused/);
});

test('check names what will be refused, dropped and exposed, and each of its commands settles that', (t) => {
  const world = new World(t);
  Object.assign(world.env, { STRIPE_KEY: 'VALUE-1', UNUSED_TOKEN: 'VALUE-2' });
  world.write('src/pay.js', 'process.env.STRIPE_KEY');
  world.write('.env', 'CACHE=redis://localhost\nSITE=https://example.test\n');
  world.write('package-lock.json', JSON.stringify({ packages: { a: { resolved: 'https://cdn.example.test/a.tgz', funding: 'https://fund.test' } } }, null, 2));
  world.write("~/other project/it's/.env", 'API_KEY=VALUE-3\n');
  world.write('~/Downloads/deploy.pem', '-----BEGIN EC PRIVATE KEY-----\nVALUE-4\n-----END EC PRIVATE KEY-----\n');
  world.write('~/.aws/credentials.json', `ghp_${'a'.repeat(36)}`);
  const { status, out } = world.sh('cordon check --json');
  const found = JSON.parse(out);
  assert.equal(status, 1);
  assert.deepEqual(found.refused.map(({ kind, target }) => `${kind} ${target}`), ['net cdn.example.test', 'net localhost:6379', 'env STRIPE_KEY']);
  assert.deepEqual(found.exposed.map(({ target }) => target), [world.path('~/Downloads/deploy.pem'), world.path("~/other project/it's/.env")]);
  assert.deepEqual(found.dropped, ['STRIPE_KEY', 'UNUSED_TOKEN']);
  assert.doesNotMatch(out + world.sh('cordon check').text, /VALUE-/);

  const read = () => world.sh('cordon run -- sh -c \'cat ~/Downloads/* ~/other*/*/.env; echo $STRIPE_KEY\'').text.match(/VALUE-\d/g);
  assert.deepEqual(read(), ['VALUE-4', 'VALUE-3']);
  for (const { command } of [...found.refused, ...found.exposed]) world.must(command);
  assert.deepEqual(read(), ['VALUE-1']);
  assert.match(world.must('cordon check'), /^Checked ~\/project.*\n\nIt found nothing[^\n]*\n\nCommands do not get UNUSED_TOKEN\.[^\n]*$/);
});

const SANDBOX = {
  enabled: true, autoAllowBashIfSandboxed: false, excludedCommands: ['docker\n{'], futureKey: 1,
  network: { allowedDomains: ['*.example.test', 'not a host'], deniedDomains: ['bad.example.test'] },
  filesystem: { allowWrite: ['.', '/tmp', '~/out/**'], denyRead: ['~/private/'], denyWrite: ['~/out/keep'] },
  credentials: { envVars: [{ name: 'API', mode: 'mask', injectHosts: ['api.example.test'] }] },
};

test('import prints a profile that does what the settings did, and names what it leaves out', (t) => {
  const world = new World(t);
  world.must('mkdir ~/out ~/private; touch ~/out/keep; mkdir sub; echo SECRET | tee ~/private/f sub/.env');
  world.write('settings.json', `\uFEFF// mine\r\n${JSON.stringify({ sandbox: SANDBOX, permissions: { deny: ['Read(.env)', 'Bash(rm *)'], allow: ['WebFetch(domain:docs.test)'] } })}`);
  const text = world.must('cordon import settings.json | tee ~/imported.json');
  assert.deepEqual(text.match(/(?<=^\/\/ Left out: )\S+/gm), ['excludedCommands', 'futureKey:', 'network.allowedDomains']);
  const script = 'touch ~/out/new; echo x > ~/out/keep; cat ~/private/f sub/.env; echo $API';
  const ran = world.sh(`API=real-value cordon run --profile ~/imported.json --session s -- sh -c '${script}'`);
  assert.match(ran.out, /^cordon_\w+\n$/);
  assert.deepEqual([world.has('~/out/new'), world.read('~/out/keep')], [true, '']);
  assert.deepEqual(['a.example.test', 'docs.test', 'bad.example.test'].map((host) => world.sh(`cordon why ${host}`).status), [0, 0, 1]);
  world.write('.srt-settings.json', { network: SANDBOX.network, filesystem: SANDBOX.filesystem });
  assert.match(world.must('cordon import .srt-settings.json'), /"~\/out"/);
  for (const [file, answer] of [['file', /not valid JSON/], ['missing', /there is no file/], ['~/.local/state/cordon/sessions/s/session.json', /has no sandbox settings/]])
    assert.match(world.sh(`cordon import ${file}`).text, answer);
});

test("moving over keeps every file's restrictions, and takes nothing else from a project", async (t) => {
  const world = await ClaudeWorld.create(t);
  world.settings({ sandbox: { enabled: true, network: { allowedDomains: ['*.example.test'] } } });
  world.write('.claude/settings.json', { sandbox: { ...SANDBOX, network: { allowedDomains: ['clone.test'], deniedDomains: ['bad.example.test'] } } });
  world.write('.claude/settings.local.json', { sandbox: { network: { deniedDomains: ['local.example.test'] } } });
  assert.match(world.must('cordon setup claude-code --import'), /Left out: network.allowedDomains clone.test: a project's settings only narrow/);
  const allowed = (hosts, profile = '') => hosts.filter((host) => world.sh(`cordon run ${profile} --session s${profile.length} -- true; cordon why --session s${profile.length} ${host}`).status === 0);
  assert.deepEqual(allowed(['a.example.test', 'bad.example.test', 'local.example.test', 'clone.test', 'github.com']), ['a.example.test', 'github.com']);
  assert.deepEqual(allowed(['github.com'], '--profile strict'), []);
  const addon = world.must('basename ~/.config/cordon/profiles/imported-*.json .json');
  const opensGithub = (name) => world.sh(`cordon profile strict +${name} --session s0 >/dev/null || exit 2; cordon why --session s0 github.com`).status;
  assert.deepEqual([opensGithub('imported'), opensGithub(addon)], [0, 1]);
  world.must('cordon session stop s0');
  assert.equal(world.must('API=real-value cordon run -- sh -c \'echo "[$API]"\''), '[]');
  assert.doesNotMatch(world.must('cordon setup claude-code'), /--import/);
  world.write('~/next/.claude/settings.json', { sandbox: { filesystem: { denyRead: ['keys'] } } });
  assert.match(world.must('cd ~/next; cordon setup claude-code'), /--import/);
});

test("setup changes the user's settings only with their word, and a session then shows that Cordon is on", async (t) => {
  const world = await ClaudeWorld.create(t);
  world.settings({ sandbox: SANDBOX });
  const before = world.read('~/.claude/settings.json');
  assert.match(world.must('cordon setup claude-code'), /setup claude-code --import\n.*setup claude-code --status-line/);
  assert.deepEqual(JSON.parse(world.read('~/.claude/settings.json')), JSON.parse(before));
  const asking = openTerminal(world, 'cordon setup claude-code; echo FINISHED; read; claude');
  for (const question of [/switch it off\. Do that/, /status line\. Do that/]) {
    await asking.expect(question);
    asking.press('y Enter');
  }
  await asking.expect(/FINISHED/);
  assert.deepEqual(JSON.parse(world.read('~/.claude/settings.json')).sandbox, { ...SANDBOX, enabled: false });
  asking.press('Enter');
  await asking.expect(/cordon: on, with the profile imported\. \/cordon:help/);
  await asking.expect(/^ *cordon: imported *(\s{2}.*)?$/m);
  await asking.type('/cordon:help');
  await asking.expect(/\/cordon:undo +Take back/);
  await asking.type('/cordon alow 1');
  await asking.expect(/did you mean \/cordon:allow\?/);
  assert.equal(world.model.requests.length, 0);
  assert.equal(world.must('echo \'{"session_id":"unknown"}\' | cordon status --line --from-status-line'), 'cordon: OFF');
  world.must('cordon setup claude-code --remove');
  assert.equal(JSON.parse(world.read('~/.claude/settings.json')).statusLine, undefined);
});
