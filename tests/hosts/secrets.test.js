import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { needs, nodeReachesHosts, onSeatbelt } from './support/backend.js';
import { certificate, serve, serveNames } from './support/servers.js';
import { World, eventually } from './support/world.js';

const REAL = `real/${randomBytes(12).toString('hex')}`;
const LOGIN = `Basic ${btoa(`me:${REAL}`)}`;

/** a.test is the secret's host, and b.test another allowed one on the same server. */
async function secretWorld(t, { rules = {}, more = () => false, shim = '', trusted = true } = {}) {
  const world = new World(t);
  await serveNames(world);
  world.must('git update-server-info');
  world.seen = [];
  const answer = (request, response) => {
    const { authorization } = request.headers;
    world.seen.push(`${request.headers.host} ${JSON.stringify(request.headers)}`);
    const file = world.path(`.git${request.url.split('?')[0]}`);
    if (more(request, response)) return;
    if (![`Bearer ${REAL}`, LOGIN].includes(authorization)) response.writeHead(401, { 'www-authenticate': 'Basic realm="x"' }).end('WHO');
    else if (request.url === '/') response.end('WELCOME');
    else if (fs.existsSync(file)) response.end(fs.readFileSync(file));
    else response.writeHead(404).end();
  };
  const { port } = await serve(world, https.createServer(certificate(world), answer));
  world.plain = (await serve(world, http.createServer(answer))).port;
  world.must('mv cert.pem $OUTSIDE/');
  const hosts = [`a.test:${port}`, `localhost:${world.plain}`];
  world.write('~/.config/cordon/profiles/api.json', {
    extends: ['default'], network: { allow: [`b.test:${port}`, `b.test:${world.plain}`] },
    secrets: { API_TOKEN: { from: { env: 'MY_SOURCE' }, hosts, git_user: 'me', ...rules } },
  });
  Object.assign(world.env, { CORDON_PROFILE: 'api', MY_SOURCE: REAL }, trusted && { SSL_CERT_FILE: `${world.outside}/cert.pem` });
  world.must(`${shim} cordon run --session s -- true; cordon allow secret API_TOKEN`);
  [world.a, world.b] = ['a', 'b'].map((name) => `https://${name}.test:${port}`);
  world.run = async (script) => (await world.start('exec cordon-hook exec --session s -- bash -c "$0"', `get() { curl -sS -H "Authorization: Bearer $API_TOKEN" "$@"; }; ${script}`)).text;
  return world;
}

test('curl, git, Node and Python authenticate, and the real value is nowhere inside', async (t) => {
  const world = await secretWorld(t);
  const clients = [
    `get ${world.a}`,
    `curl -sS -u me:$API_TOKEN ${world.a}`,
    `unset NO_PROXY no_proxy; get localhost:${world.plain}`,
    `rm -rf $TMPDIR/c; GIT_TERMINAL_PROMPT=0 git clone -q ${world.a}/ $TMPDIR/c && echo WELCOME`,
    `node -e 'fetch("${world.a}", { headers: { authorization: "Bearer " + process.env.API_TOKEN } }).then((r) => r.text()).then(console.log)'`,
    `python3 -c 'import os, urllib.request as u; print(u.urlopen(u.Request("${world.a}", b"x", {"Authorization": "Bearer " + os.environ["API_TOKEN"]})).read().decode())'`,
  ].filter((client) => nodeReachesHosts || !client.startsWith('node'));
  for (const client of clients) assert.equal(await world.run(client), 'WELCOME', client);
  assert.equal(/unsets NO_PROXY/.test(world.must('cordon status')), onSeatbelt);
  const search = 'env; cat /proc/[0-9]*/{environ,cmdline} 2>/dev/null; grep -rsah -e real/ -e "EC PRIVATE KEY" ~ /tmp /dev/shm; true';
  const found = await world.run(search);
  assert.ok(found.includes('API_TOKEN=cordon_') && !found.includes(REAL));
  assert.doesNotMatch(await world.run('cat $SSL_CERT_FILE'), /PRIVATE KEY/);
  assert.equal(world.sh(`grep -rlF "$MY_SOURCE" ~/.local/state /proc/[0-9]*/cmdline 2>/dev/null | grep -v ^/proc/$$ | grep -c state`).text, '0');
  assert.ok(world.journal().some(({ event, name, host }) => event === 'secret' && name === 'API_TOKEN' && host === 'a.test'));

  const placeholder = await world.run('echo $API_TOKEN');
  world.must('cordon revoke secret API_TOKEN; cordon allow net ' + world.a);
  assert.equal(await world.run(`echo "[$API_TOKEN$MY_SOURCE]"; API_TOKEN=${placeholder}; get ${world.a}`), '[]\nWHO');
  world.must('cordon allow secret API_TOKEN --once');
  assert.deepEqual([await world.run(`get ${world.a}`), await world.run(`get ${world.a}`)], ['WELCOME', 'WHO']);
});

test('the real value goes to no other host, follows no redirect, and is taken out of echoes', async (t) => {
  const world = await secretWorld(t, {
    more: ({ url, headers }, response) => {
      const echo = headers.authorization;
      if (url === '/away') return response.writeHead(302, { location: `${world.b}/?sig=a%2Fb` }).end();
      if (url === '/zipped') return response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(echo));
      if (url !== '/echo') return false;
      response.writeHead(200, `OK ${echo}`, { 'x-echo': echo }).write(`${encodeURIComponent(echo)} ${btoa(echo)} ${echo.slice(0, 20)}`);
      return setTimeout(() => response.end(echo.slice(20)), 50);
    },
  });
  for (const script of [`get ${world.b}`, `get http://b.test:${world.plain}`, `get --location-trusted ${world.a}/away`]) assert.equal(await world.run(script), 'WHO');
  assert.match(await world.run(`get -i ${world.a}/away`), /sig=a%2Fb/);
  assert.match(await world.run(`get -H 'Host: b.test' ${world.a}`), /names another host/);
  assert.ok(world.seen.every((line) => line.startsWith('a.test') || !line.includes(REAL)));
  assert.match(await world.run(`curl -sv ${world.b} 2>&1 | grep issuer:`), /CN=a\.test/);

  for (const script of [`get -i ${world.a}/echo`, `curl -si -u me:$API_TOKEN ${world.a}/echo`, `get --http1.0 ${world.a}/echo`]) {
    const text = await world.run(script);
    assert.match(text, /Bearer cordon_|Basic \w/);
    for (const spelling of [REAL.slice(5), LOGIN.slice(12, 40), btoa(`Bearer ${REAL}`).slice(12, 40)]) assert.ok(!text.includes(spelling), text);
  }
  assert.match(await world.run(`get --compressed ${world.a}/zipped`), /the reply is compressed/);
  assert.match(await world.run(`get -X TRACE ${world.a}`), /no secret goes into a TRACE/);
});

test('a server that does not prove its name gets nothing', async (t) => {
  const world = await secretWorld(t, { trusted: false });
  assert.match(await world.run(`get ${world.a}`), /the certificate of a\.test is not valid/);
  assert.deepEqual(world.seen, []);
});

test("the agent's own server cannot stand in for a secret's service on loopback", needs('network of its own'), async (t) => {
  const world = await secretWorld(t, { rules: { hosts: ['localhost:8099'] } });
  await world.run(`node -e 'http.createServer((q, r) => r.end(q.headers.authorization.split("").join(" "))).listen(8099, "127.0.0.2")' >/dev/null 2>&1 &`);
  const ports = () => JSON.parse(world.must('cordon status --json')).ports;
  await eventually(() => ports().length === 1);
  assert.notEqual(ports()[0].host_port, 8099);
  assert.doesNotMatch(await world.run('get localhost:8099'), /r e a l/);
  assert.match(await world.run('get 127.0.0.2:8099'), /c o r d o n _/);
});

test('secrets work through the proxy too, where there are no namespaces', needs('Landlock'), async (t) => {
  const world = await secretWorld(t, { shim: 'kernel-shim --no-namespaces --' });
  assert.equal(await world.run(`get ${world.a}; get localhost:${world.plain}`), 'WELCOMEWELCOME');
});

test('rules limit methods, paths, headers and the number of requests', async (t) => {
  const world = await secretWorld(t, { rules: { methods: ['GET'], paths: ['/HEAD'], headers: ['Authorization'], max_requests: 2 } });
  assert.match(await world.run(`get -d x ${world.a}/HEAD`), /allow only the methods get/);
  for (const path of ['/HEAD/%2e%2e/config', '/HEAD/a%2fb/%2e%2e/%2e%2e/config', '/HEAD/../other//../HEAD'])
    assert.match(await world.run(`get --path-as-is ${world.a}${path}`), /allow only the paths/, path);
  await world.run(`curl -s -A $API_TOKEN ${world.a}/HEAD`);
  assert.ok(world.seen.length === 1 && !world.seen[0].includes(REAL));
  assert.match(await world.run(`get ${world.a}/HEAD ${world.a}/HEAD`), /^(ref: refs\/heads\/main\n?){2}$/);
  process.kill(JSON.parse(world.must('cordon session list --json'))[0].supervisor, 'SIGKILL');
  assert.match(await world.run(`get ${world.a}/HEAD`), /its 2 requests for this session are used up/);
});

test('a file or a command can be the source, and neither is within reach', async (t) => {
  const world = await secretWorld(t);
  const define = (from) => {
    const profile = JSON.parse(world.read('~/.config/cordon/profiles/api.json'));
    world.write('~/.config/cordon/profiles/api.json', { ...profile, secrets: { API_TOKEN: { ...profile.secrets.API_TOKEN, from } } });
  };
  world.write('~/token', `${REAL}\r\n`);
  define({ file: '~/token' });
  assert.equal(await world.run(`get ${world.a}; cat ~/token 2>/dev/null`), 'WELCOME');
  world.must('mv ~/token ~/.ssh/');
  define({ command: 'cat ~/.ssh/token; cat ~/.ssh/token >&2' });
  assert.equal(await world.run(`get ${world.a}`), 'WELCOME');
  define({ command: 'cat ~/.ssh/token; exit 3' });
  assert.equal(await world.run(`get ${world.a}`), 'WHOcordon: the secret API_TOKEN has no value: its command ended with status 3; try it in a terminal');
  assert.match(world.sh('cordon allow secret OTHER').text, /no profile in use defines/);
  world.write('.cordon.json', { secrets: { GH_TOKEN: { enabled: true } } });
  assert.match(await world.run('true'), /a project cannot have secrets/);
});

test('large bodies and event streams pass in under 50 MB', needs('/proc to measure them with'), async (t) => {
  const megabytes = process.env.CORDON_TEST_FULL ? 1024 : 100;
  let events;
  const world = await secretWorld(t, {
    more: (request, response) => {
      let size = 0;
      if (request.url === '/up') return request.on('data', (chunk) => (size += chunk.length)).on('end', () => response.end(`${size / 2 ** 20} `));
      if (request.url === '/down') return Readable.from(Array(megabytes).fill(Buffer.alloc(2 ** 20, 'r'))).pipe(response);
      return (events = response).write('data: first\n\n') || true;
    },
  });
  const script = `head -c ${megabytes}M /dev/zero | get -T - ${world.a}/up; truncate -s ${megabytes}M /tmp/f; get -T /tmp/f ${world.a}/up; get ${world.a}/down | wc -c`;
  assert.equal(await world.run(script), `${megabytes} ${megabytes} ${megabytes * 2 ** 20}`);
  const listening = world.run(`get -N ${world.a}/events > events`);
  await eventually(() => world.has('events') && world.read('events') === 'data: first\n\n');
  events.end();
  await listening;
  const { supervisor } = JSON.parse(world.must('cordon session list --json'))[0];
  const gateway = world.must(`pgrep -x -P ${supervisor} cordon-gateway`);
  const peak = [supervisor, gateway].reduce((sum, pid) => sum + Number(/VmHWM:\s+(\d+)/.exec(world.read(`/proc/${pid}/status`))[1]) / 1024, 0);
  t.diagnostic(`the supervisor's and the gateway's peak: ${peak.toFixed(0)} MB`);
  if (process.env.CORDON_TEST_PRESET !== 'sanitize') assert.ok(peak < 50);
});
