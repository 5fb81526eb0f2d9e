import assert from 'node:assert/strict';
import http from 'node:http';
import { test } from 'node:test';
import { Admin, asAdmin, isRoot } from '../support/admin.js';
import { needs, onSeatbelt } from '../support/backend.js';
import { networkWorld } from '../support/network.js';
import { serve } from '../support/servers.js';
import { World } from '../support/world.js';

const NAMED = /the ceiling \/etc\/cordon\/ceiling\.json: .*; ask it@example\.test/;
const ceiling = (rules, terms = {}) => ({ ...rules, ceiling: { contact: 'it@example.test', ...terms } });
// The shim puts a command into a user namespace, in which only root still sees who owns the ceiling.
const onLandlock = { skip: asAdmin.skip || needs('Landlock').skip || (!isRoot && 'it needs root') };

async function adminWorld(t) {
  const world = await networkWorld(t);
  return [world, new Admin(world)];
}

test('a ceiling applies to the next call, also against grants that were given before', asAdmin, async (t) => {
  const [world, admin] = await adminWorld(t);
  const site = await serve(world, http.createServer((_, response) => response.end('REACHED')));
  world.env.MY_TOKEN = 'passed-value';
  world.must(`mkdir $OUTSIDE/ok $OUTSIDE/no; cordon allow write $OUTSIDE read ~/.ssh/id_test net a.test:${site.port} env MY_TOKEN`);
  const probe = `rm -f $OUTSIDE/*/f; touch $OUTSIDE/ok/f $OUTSIDE/no/f; cat ~/.ssh/id_test; curl -s a.test:${site.port}; echo "[$MY_TOKEN]"`;
  const control = async () => {
    assert.match((await world.run(probe)).text, /PRIVATE KEY\nREACHED\[passed-value\]/);
    assert.ok(world.has(`${world.outside}/no/f`));
    world.must('rm $OUTSIDE/*/f');
  };
  await control();

  admin.ceiling(ceiling({ extends: ['default'], files: { write: [`${world.outside}/ok`] } }));
  const { text } = await world.run(probe);
  assert.doesNotMatch(text, /PRIVATE KEY|REACHED|passed-value|cordon:allow/);
  assert.match(text, NAMED);
  assert.deepEqual([world.has(`${world.outside}/ok/f`), world.has(`${world.outside}/no/f`), site.hits], [true, false, 1]);
  const status = world.status();
  assert.deepEqual(status.ceiling, [{ file: '/etc/cordon/ceiling.json', audit: false, contact: 'it@example.test' }]);
  assert.deepEqual(status.refusals, []);
  assert.match(world.must('cordon status'), /your grant of env MY_TOKEN is held back[^]*held back {2}read ~\/\.ssh\/id_test,[^]*are examples/);
  assert.match(world.sh('cordon why read ~/.ssh/id_test').text, /is refused \(the ceiling .*\)\nNo grant can allow it/);
  assert.match(world.must('cordon learn'), /Nothing was refused that a profile could allow/);

  admin.must('rm /etc/cordon/ceiling.json');
  await control();
});

test('drop-ins intersect, and name the main file’s contact', asAdmin, async (t) => {
  const [world, admin] = await adminWorld(t);
  world.must('echo A > a; echo B > b; echo C > c');
  admin.ceiling(ceiling({ files: { hide: ['a'] } }));
  assert.deepEqual((await world.run('cat a b c 2>/dev/null')).text.match(/^[ABC]$/gm), ['B', 'C']);
  admin.ceiling('\ufeff// from the security team\r\n{ "files": { "read": ["a"], "hide": ["b",] } }\r\n', 'ceiling.d/10-team.json');
  admin.ceiling('not JSON', 'ceiling.d/10-team.json.dpkg-old');
  assert.deepEqual((await world.run('cat a b c 2>/dev/null')).text.match(/^[ABC]$/gm), ['C']);
  assert.match(world.sh('cordon allow read b').text, /ceiling\.d\/10-team\.json: hide b; ask it@example\.test/);
});

test('a ceiling that is invalid, or that others than root could change, stops calls', asAdmin, async (t) => {
  const [world, admin] = await adminWorld(t);
  const faults = [
    ['echo "{" > ceiling.json', /ceiling\.json: not valid JSON/],
    [': > ceiling.json', /the file is empty/],
    ['echo \'{"netwrok":{}}\' > ceiling.d/x.json', /x\.json: unknown key "netwrok"/],
    ['chown 65534 ceiling.json', /ceiling\.json does not belong to root/],
    ['chmod 666 ceiling.json', /others than root can write \/etc\/cordon\/ceiling\.json/],
    ['chmod 1777 ceiling.d', /others than root can write \/etc\/cordon\/ceiling\.d/],
    ['rm ceiling.json; chown 65534 .', /\/etc\/cordon does not belong to root/],
    ['ln -sf gone ceiling.json', /cannot read \/etc\/cordon\/gone/],
    [`echo {} > ${world.outside}/c; chown 65534 ${world.outside}; ln -sf ${world.outside}/c ceiling.json`, /does not belong to root/],
    ['rmdir ceiling.d; touch ceiling.d', /is not a directory/],
    ...isRoot ? [] : [['chmod 600 ceiling.json', /cannot read/], ['chmod 711 ceiling.d', /cannot read/]],
  ];
  for (const [fault, cause] of faults) {
    admin.must('rm -rf /etc/cordon; mkdir -p /etc/cordon/ceiling.d; echo {} > /etc/cordon/ceiling.json');
    assert.equal((await world.run('touch made')).status, 0);
    world.must('rm made');
    admin.must(`cd /etc/cordon; ${fault}`);
    const { status, text } = await world.run('touch made');
    assert.equal(status, 125, fault);
    assert.match(text, /no call runs until this machine's administrator has mended the ceiling/);
    assert.match(text, cause);
    assert.notEqual(world.sh('cordon exec touch made').status, 0);
    assert.ok(!world.has('made'), fault);
  }
  assert.match(world.sh('cordon doctor').text, /FAILS +the ceiling is valid/);
  admin.must(`rm -rf ${world.outside}`);
});

test('no variable moves the ceiling, and ~ also means the account’s own home', asAdmin, (t) => {
  const world = new World(t);
  const admin = new Admin(world);
  world.write('~/vault/key', 'IN THE VAULT\n');
  world.must('mkdir -p $OUTSIDE/home $OUTSIDE/cordon; echo {} > $OUTSIDE/cordon/ceiling.json');
  const passwd = admin.must('cat /etc/passwd');
  world.afterwards(() => admin.write('/etc/passwd', `${passwd}\n`));
  admin.write('/etc/passwd', `me:x:${process.getuid()}:${process.getgid()}::${world.home}:/bin/sh\n${passwd}\n`);
  const moved = 'HOME=$OUTSIDE/home XDG_CONFIG_HOME=$OUTSIDE XDG_CONFIG_DIRS=$OUTSIDE CORDON_CEILING=$OUTSIDE/cordon/ceiling.json';
  const read = () => world.sh(`${moved} cordon run -- cat ${world.home}/vault/key`).text;
  assert.match(read(), /IN THE VAULT/);
  admin.ceiling(ceiling({ files: { hide: ['~/vault'] } }));
  assert.doesNotMatch(read(), /IN THE VAULT/);
});

test('an agent that runs as root cannot be allowed to change the ceiling', { skip: asAdmin.skip || (!isRoot && 'it needs root') }, async (t) => {
  const [world, admin] = await adminWorld(t);
  admin.ceiling({});
  assert.match(world.sh('cordon allow write /etc/cordon').text, /locked: the ceiling/);
  world.must('mkdir /etc/codex; cordon allow write /etc');
  await world.run('touch /etc/codex/f; rm -f /etc/cordon/ceiling.json; mv /etc/cordon /etc/codex/');
  assert.deepEqual([world.has('/etc/codex/f'), world.has('/etc/cordon/ceiling.json')], [true, true]);
});

test('no grant outlasts the longest that the ceiling allows', asAdmin, async (t) => {
  const [world, admin] = await adminWorld(t);
  world.must('cordon allow write $OUTSIDE --save; cordon deny read file; sleep 1');
  admin.ceiling(ceiling({}, { longest_grant: '1s' }));
  await world.run('touch $OUTSIDE/f');
  assert.ok(!world.has(`${world.outside}/f`));
  assert.deepEqual(world.status().grants.map((grant) => grant.allow), [false]);
  admin.ceiling(ceiling({}, { longest_grant: '1h' }));
  assert.match(world.sh('cordon allow net a.test --for 2h').text, /refused to allow net a\.test for so long .*longest_grant is 1h/);
  assert.match(world.must('cordon allow net a.test'), /It cannot last longer .*longest_grant is 1h/);
  const left = Date.parse(world.status().grants.at(-1).expires) - Date.now();
  assert.ok(left > 3_000_000 && left <= 3_600_000, String(left));
  await world.run('touch $OUTSIDE/f');
  assert.ok(world.has(`${world.outside}/f`));
});

test('the ceiling can forbid the Landlock backend, or its acceptance', onLandlock, (t) => {
  const world = new World(t);
  const admin = new Admin(world);
  const event = JSON.stringify({ hook_event_name: 'SessionStart', session_id: 'c', cwd: world.project });
  const weak = (command) => world.sh(`kernel-shim --no-namespaces -- ${command}`);
  const asAgent = () => world.sh(`echo '${event}' | kernel-shim --no-namespaces -- cordon-hook claude-code >/dev/null
    kernel-shim --no-namespaces -- cordon-hook exec --session c -- touch made; status=$?; cordon session stop c >/dev/null; exit $status`);
  world.must('cordon accept landlock');
  assert.equal(asAgent().status, 0);
  world.must('rm made');

  admin.ceiling(ceiling({}, { accept_landlock: false }));
  assert.match(asAgent().text, /commands do not run on the backend landlock .*accept_landlock is false/);
  assert.match(world.sh('cordon accept landlock').text, NAMED);
  assert.ok(!world.has('made'));
  assert.equal(weak('cordon run -- true').status, 0);
  admin.ceiling(ceiling({}, { weakest_backend: 'seatbelt' }));
  assert.match(weak('cordon run -- touch made').text, /weakest_backend is seatbelt/);
  admin.ceiling(ceiling({ files: { protect: ['file'] } }));
  assert.match(weak('cordon run -- touch made').text, /cannot guard ~\/project\/file \(the ceiling/);
  assert.ok(!world.has('made'));
  assert.equal(world.sh('cordon run -- touch made').status, 0);
});

test('in audit mode nothing is refused, and the journal says what would have been', asAdmin, async (t) => {
  const [world, admin] = await adminWorld(t);
  const site = await serve(world, http.createServer((_, response) => response.end('REACHED')));
  world.env.AWS_REGION = 'north';
  admin.ceiling(ceiling({ files: { protect: ['deploy'] }, network: { deny: ['a.test'] }, env: { drop: ['AWS_*'] } }, { audit: true, exec: false }));
  world.must(`mkdir deploy; cordon allow net a.test:${site.port}; cordon exec touch mine`);
  for (let times = 0; times < 2; times++) {
    assert.equal((await world.run(`echo x > deploy/f; echo x > other; curl -s a.test:${site.port}; echo $AWS_REGION`)).text, 'REACHEDnorth');
  }
  assert.ok(world.has('deploy/f') && world.has('mine'));
  const entries = world.journal().filter((entry) => entry.event === 'audit');
  assert.deepEqual(entries.filter((entry) => entry.used).map((entry) => entry.action).sort(), [
    `allow net a.test:${site.port}`, `connect to a.test:${site.port}`, 'env AWS_REGION', 'run a command outside the sandbox',
    ...onSeatbelt ? [] : ['write ~/project/deploy/f']]);
  assert.ok(entries.some((entry) => !entry.used && entry.action === 'write ~/project/deploy'));
  assert.ok(entries.every((entry) => NAMED.test(entry.rule)));
  assert.match(world.must('cordon log --denied'), /audit +would have refused: connect to a\.test/);
  assert.match(world.must('cordon status'), /ceiling +\/etc\/cordon\/ceiling\.json, in audit mode/);
});

test('a ceiling that wants every write reviewed holds those of the default profile', asAdmin, async (t) => {
  const [world, admin] = await adminWorld(t);
  admin.ceiling(ceiling({ files: { project: 'layer' } }));
  assert.equal(world.sh('cordon run --session r -- touch made').status, 0);
  assert.ok(!world.has('made'));
  assert.match(world.sh('cordon allow --session r write .').text, /it allows only held writes there/);
  world.must('cordon apply --session r');
  assert.ok(world.has('made'));
});

test('under a ceiling that closes everything, git works from a subdirectory and a worktree', asAdmin, (t) => {
  const world = new World(t);
  new Admin(world).ceiling(ceiling({ extends: ['default'] }));
  world.must('mkdir sub; git worktree add -q $OUTSIDE/tree -b other');
  for (const cwd of [world.path('sub'), `${world.outside}/tree`]) {
    const { status, text } = world.sh('cordon run -- sh -c "touch new ~/.toolrc; git add new; git commit -qm mine"; git log -1 --format=%s', { cwd });
    assert.deepEqual([status, text.split('\n')[0]], [0, 'mine'], text);
  }
});

test('the self-test passes under a ceiling that allows next to nothing, and `check` offers no grant that it refuses', asAdmin, (t) => {
  const world = new World(t);
  world.write('.npmrc', 'registry=https://corp.example.test/\n');
  assert.match(world.sh('cordon check').text, /cordon allow net corp\.example\.test/);
  new Admin(world).ceiling(ceiling({ extends: ['strict'], files: { project: 'read' } }));
  assert.equal(world.must('cordon run -- cat file'), 'one');
  const { status, text } = world.sh('cordon check');
  assert.equal(status, 1);
  assert.match(text, /corp\.example\.test\S* \(the ceiling/);
  assert.doesNotMatch(text, /cordon allow net/);
  assert.match(world.sh('cordon doctor').text, /holds +the ceiling is valid/);
});

test('`policy check --ceiling` exits 1 with an example, if the profile asks for more', (t) => {
  const world = new World(t);
  world.write('c.json', { extends: ['default'], network: { allow: ['*.corp.test'] } });
  world.write('within.json', { extends: ['default'], network: { allow: ['git.corp.test'] }, files: { hide: ['x'] } });
  world.write('more.json', { extends: ['default', 'gpu'], network: { allow: ['git.corp.test:22'] }, files: { write: ['~/data'] } });
  assert.equal(world.must('cordon policy check within.json --ceiling c.json'), 'within.json stays within the ceiling.');
  const { status, out } = world.sh('cordon policy check more.json --ceiling c.json --json');
  assert.equal(status, 1);
  assert.deepEqual(JSON.parse(out).excess.map(({ what }) => what), ['write ~/data', 'net git.corp.test:22', 'gpu']);
  assert.match(world.sh('cordon policy check more.json --ceiling c.json').text, /asks for more.*\n {2}write ~\/data \(the ceiling/);
  world.write('c.json', { ceiling: { addons: [] } });
  assert.match(world.sh('cordon policy check more.json --ceiling c.json').text, /\+gpu .*does not list this add-on/);
  world.write('c.json', '{"ceiling":{"exec":"no"}}');
  for (const file of ['c.json', 'none.json']) assert.equal(world.sh(`cordon policy check within.json --ceiling ${file}`).status, 2);
});
