import assert from 'node:assert/strict';
import http from 'node:http';
import { test } from 'node:test';
import { connect } from './support/mcp.js';
import { assertOneGrant, servePrivateRegistry } from './support/private-registry.js';
import { publishAnswerToNpm } from './support/registry.js';
import { serve, serveNames } from './support/servers.js';
import { World } from './support/world.js';

const INSTALL = 'npm install --no-audit --no-fund --fetch-retries=0 --no-update-notifier answer';

async function npmWorld(t, prepare) {
  const world = new World(t);
  await servePrivateRegistry(world);
  publishAnswerToNpm(world);
  world.write('package.json', { name: 'app', version: '1.0.0' });
  world.npmrc = (login) => world.write('~/.npmrc', `registry=${world.url}/\ncafile=${world.certificate}\n${login}\n`);
  prepare(world);
  return { world, ...(await connect(world)) };
}

test("npm's token works unseen after one grant, and publishes only after another", async (t) => {
  const { world, run, call } = await npmWorld(t, (each) => each.npmrc(`//${each.host}/:_authToken=${each.token}\n//b.test/:_authToken=OTHER-TOKEN`));
  await assertOneGrant(world, run, INSTALL);
  assert.deepEqual((await run('grep -o "_authToken=......." ~/.npmrc')).output.trim(), '_authToken=cordon_');
  assert.deepEqual((await call('status', {})).secrets.filter(({ on }) => on).map(({ name }) => name), [world.host]);

  const published = () => world.admitted.filter((line) => line.startsWith('PUT'));
  assert.match((await run('npm publish')).output, new RegExp(`only for reading[^]*allow secret ${world.host}\\+write`));
  assert.deepEqual(published(), []);
  world.must(`cordon allow secret ${world.host}+write`);
  assert.equal((await run('npm publish')).exit_status, 0);
  assert.deepEqual(published(), ['PUT /app']);

  const header = (await run(`sed -n 's/.*_authToken=/Authorization: Bearer /p' ~/.npmrc`)).output.trim();
  const status = async () => (await run(`curl -s -o /dev/null -w '%{http_code}' --cacert \${SSL_CERT_FILE:-${world.certificate}} -H '${header}' ${world.url}/answer`)).output.slice(0, 3);
  assert.equal(await status(), '200');
  world.must(`cordon revoke secret ${world.host}`);
  assert.equal(await status(), '401');
  assert.equal((await run('grep -c _authToken ~/.npmrc')).output.trim(), '0');
});

for (const [form, login] of Object.entries({
  'a password in Base64': ({ host, token }) => `//${host}/:username=me\r\n//${host}/:_password="${btoa(token)}"`,
  'a whole login in Base64': ({ host, token }) => `//${host}/:_auth = ${btoa(`me:${token}`)}`,
  'a variable': (world) => `//${world.host}/:_authToken=\${${Object.keys(Object.assign(world.env, { NPM_TOKEN: world.token })).at(-1)}}`,
})) {
  test(`~/.npmrc may have ${form}`, async (t) => {
    const { world, run } = await npmWorld(t, (each) => each.npmrc(login(each)));
    await assertOneGrant(world, run, INSTALL);
  });
}

test("a host that only the project names is part of the grant, so the agent cannot send the token elsewhere", async (t) => {
  const { world, run } = await npmWorld(t, (each) => {
    each.npmrc('');
    each.env.NPM_TOKEN = each.token;
    each.write('.npmrc', `//${each.host}/:_authToken=\${NPM_TOKEN}\n`);
  });
  await assertOneGrant(world, run, INSTALL, `NPM_TOKEN@${world.host}`);
  const other = world.host.replace('a.test', 'b.test');
  world.must(`cordon allow net ${other}`);
  world.admitted.length = 0;
  assert.match((await run(`sed -i s/a.test/b.test/ .npmrc; npm view --fetch-retries=0 --registry https://${other}/ answer`)).output, /E401/);
  assert.deepEqual(world.admitted, []);
});

test('a login goes without TLS only where the user has set it up so, and never to a host that the agent can choose', async (t) => {
  const world = new World(t);
  await serveNames(world);
  const seen = [];
  const { port } = await serve(world, http.createServer(({ headers }, response) => response.end(String(seen.push(headers.authorization)))));
  world.env.PIP_INDEX_URL = `http://me:PLAIN%2FTOKEN@a.test:${port}/simple`;
  world.write('~/.cargo/credentials.toml', '[registries.corp]\ntoken = "CARGO-TOKEN"\n');
  world.write('~/.cargo/config.toml', '[registries.corp]\nindex = "sparse+https://b.test/"\n');
  const { run, call } = await connect(world);
  assert.equal((await run('echo $PIP_INDEX_URL')).output.trim(), `http://a.test:${port}/simple`);
  world.must(`cordon allow secret a.test:${port}`);
  assert.match((await run('echo $PIP_INDEX_URL; curl -s $PIP_INDEX_URL')).output, /^http:\/\/me:cordon_\w+@a\.test/);
  assert.deepEqual(seen, [`Basic ${btoa('me:PLAIN/TOKEN')}`]);

  const offered = async () => (await call('status', {})).secrets.some(({ name }) => name === 'b.test');
  assert.equal(await offered(), true);
  world.must('cordon allow write ~/.cargo/config.toml');
  assert.equal(await offered(), false);
});

test('a settings file that the agent can change chooses no login, and opens no file', async (t) => {
  const world = new World(t);
  world.write('~/private/ca.pem', 'PRIVATE');
  world.write('~/.netrc', 'machine a.test login me password NETRC-TOKEN\nmachine b.test login NAME-TOKEN password x-oauth-basic\n');
  world.write('~/.config/pnpm/rc', `cafile=${world.path('~/private/ca.pem')}\nregistry=http://a.test:8080/\n`);
  world.must('cordon profile +private-home --save');
  const { run, call } = await connect(world);
  const reach = async () => [(await run('cat ~/private/ca.pem')).output.includes('PRIVATE'), (await call('status', {})).secrets.map(({ name }) => name).filter((name) => name.includes('.test'))];
  assert.deepEqual(await reach(), [true, ['a.test:8080']]);
  world.must('cordon allow write ~/.config/pnpm/rc');
  assert.deepEqual(await reach(), [false, ['a.test']]);
});

test("git pushes with the user's credential helper after one grant, which serves nothing but git", async (t) => {
  const world = new World(t);
  await servePrivateRegistry(world);
  world.write('~/.git-credentials', `https://me:${world.token}@${world.host}\n`);
  world.publish('api', 'PRIVATE');
  world.must(`git init -q --bare $OUTSIDE/r.git; git remote add origin ${world.url}/r.git
    git config --global credential.helper store; git config --global http.sslCAInfo ${world.certificate}`);
  const { run } = await connect(world);
  await run('true');
  world.must(`cordon allow net ${world.host}`);
  await assertOneGrant(world, run, 'git push -q origin main', `git-credential@${world.host}`);
  assert.equal(world.must('git -C $OUTSIDE/r.git log --format=%s main'), 'first');
  assert.equal(world.read('~/.git-credentials'), `https://me:${world.token}@${world.host}\n`);
  const { output } = await run(`curl -s -u x:$(echo url=${world.url} | git credential fill | sed -n s/password=//p) ${world.url}/api`);
  assert.match(output, /only for git's own requests/);
  assert.ok(!world.admitted.includes('GET /api'));
});

test('a dropped variable is named when a command misses it, and in status', async (t) => {
  const world = new World(t);
  world.env.DATABASE_URL = 'postgres://me:PASSWORD@localhost:5432/app';
  world.write('app.py', 'import os; print(os.environ["DATABASE_URL"][:8])');
  const { run } = await connect(world);
  for (const script of ['cat app.py', 'false']) assert.doesNotMatch((await run(script)).output, /cordon:/);
  assert.match(world.must('cordon status'), /dropped +DATABASE_URL/);
  for (const script of ['python3 app.py 2>&1 | tail -1', 'python3 app.py', 'test -n "$DATABASE_URL"'])
    assert.equal((await run(script)).output.match(/refused to pass the variable DATABASE_URL[^]*?allow env DATABASE_URL/g)?.length, 1, script);
  world.must('cordon allow 1');
  assert.equal((await run('python3 app.py')).output.trim(), 'postgres');
  assert.doesNotMatch(world.must('cordon status'), /dropped +DATABASE_URL/);
});
