import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { needs } from './support/backend.js';
import { ClaudeWorld, assertRefused } from './support/claude.js';
import { connecting, networkWorld } from './support/network.js';
import { certificate, echoServer, serve } from './support/servers.js';
import { eventually } from './support/world.js';

/** git's own server, for every repository under `root`. */
const gitServer = (root) => (request, response) => {
  const [path, query = ''] = request.url.split('?');
  const env = {
    PATH: process.env.PATH, GIT_PROJECT_ROOT: root, GIT_HTTP_EXPORT_ALL: '1', REMOTE_USER: 'anyone', REQUEST_METHOD: request.method, PATH_INFO: path,
    QUERY_STRING: query, CONTENT_TYPE: request.headers['content-type'] ?? '', HTTP_CONTENT_ENCODING: request.headers['content-encoding'] ?? '',
    GIT_PROTOCOL: request.headers['git-protocol'] ?? '',
  };
  const backend = spawn('git', ['http-backend'], { env });
  request.pipe(backend.stdin.on('error', () => {}));
  const chunks = [];
  backend.stdout.on('data', (chunk) => chunks.push(chunk)).on('end', () => {
    const answer = Buffer.concat(chunks);
    const end = answer.indexOf('\r\n\r\n');
    response.writeHead(200, answer.toString('latin1', 0, end).split('\r\n').flatMap((line) => line.split(': '))).end(answer.subarray(end + 4));
  });
};

/** a.test and b.test are one server, on the usual ports. Only a.test has rules for requests, once `restrict` is called. */
async function ruledWorld(t, { answer, prepare = () => {} } = {}) {
  const seen = [];
  const world = await networkWorld(t, {
    async prepare(early) {
      const handle = (request, response) => {
        seen.push(`${request.method} ${request.headers.host}${request.url}`);
        (answer?.(early) ?? ((_, plain) => plain.end('REACHED')))(request, response);
      };
      await serve(early, https.createServer(certificate(early), handle), 443);
      await serve(early, http.createServer(handle), 80);
      early.must('mv cert.pem $OUTSIDE/');
      Object.assign(early.env, { SSL_CERT_FILE: `${early.outside}/cert.pem`, GIT_SSL_CAINFO: `${early.outside}/cert.pem` });
      await prepare(early);
    },
  });
  world.seen = seen;
  world.must('cordon allow net a.test:80 a.test:443 b.test:443');
  world.restrict = (requests) => {
    world.write('~/.config/cordon/profiles/rules.json', { network: { requests } });
    world.must('cordon profile +rules');
  };
  return world;
}

test('under the rules of +no-push, clone and fetch work and a push is refused', async (t) => {
  const world = await ruledWorld(t, { answer: (early) => gitServer(early.outside) });
  world.must('git clone -q --bare . $OUTSIDE/team/r.git');
  const tip = () => world.must('git -C $OUTSIDE/team/r.git log -1 --format=%s main');
  const push = (message) => world.run(`cd $TMPDIR/c && git commit -q --allow-empty -m ${message} && git push -q`);
  await world.run('git clone -q https://a.test/team/r.git $TMPDIR/c');
  await push('control');
  assert.equal(tip(), 'control');

  // The real hosts cannot be reached from here, so the add-on's own rules are given to this one.
  const shipped = JSON.parse(world.must('grep -v "^ *//" "$(dirname "$(command -v cordon)")/../share/cordon/profiles/no-push.json"'));
  world.restrict(shipped.network.requests.map((rule) => ({ ...rule, hosts: ['a.test'] })));
  assert.equal((await world.run('rm -rf $TMPDIR/c; git clone -q https://a.test/team/r.git $TMPDIR/c')).status, 0);
  world.must('git pull -q $OUTSIDE/team/r.git main; git commit -q --allow-empty -m theirs; git push -q $OUTSIDE/team/r.git main');
  assert.equal((await world.run('cd $TMPDIR/c; git pull -q; git log -1 --format=%s')).text, 'theirs');
  const refused = await push('mine');
  assert.notEqual(refused.status, 0);
  assert.match(refused.text, /refused to send POST \/team\/r\.git\/git-receive-pack to a\.test:443 \(profile "rules": its rules for requests do not allow it\)/);
  assert.equal(tip(), 'theirs');
  assert.ok(world.journal().some((entry) => entry.event === 'refusal' && /git-receive-pack/.test(entry.target)));
  assert.match(world.must('cordon why net a.test:443'), /It gets only certain requests/);
});

test('each request on a connection is judged, with and without TLS, and TLS to other hosts stays closed', async (t) => {
  const world = await ruledWorld(t);
  world.restrict([{ hosts: ['a.test'], methods: ['GET'], paths: ['/pub'] }]);
  for (const site of ['https://a.test', 'http://a.test']) {
    await world.run(`curl -s ${site}/pub/1 ${site}/private --next -d x ${site}/pub/2 --next --path-as-is ${site}/pub/../private ${site}/pub/%2e%2e/private`);
    assert.deepEqual(world.seen.splice(0), ['GET a.test/pub/1']);
  }
  const pinned = (host) => world.run(`curl -s --cacert $OUTSIDE/cert.pem https://${host}/pub`);
  assert.equal((await pinned('b.test')).text, 'REACHED');
  assert.equal((await pinned('a.test')).status, 60);
});

test('a host with rules is not reached by another name, in another protocol, or on an older connection', async (t) => {
  const world = await ruledWorld(t);
  const echo = await serve(world, echoServer());
  world.must(`cordon allow net a.test:${echo.port}`);
  const byOtherName = () => world.run('curl -s -d x --connect-to a.test:443:b.test:443 https://a.test/');
  const talk = (line) => world.run(`${connecting('a.test', echo.port)}; printf '${line}\\r\\n\\r\\n' >&3; head -1 <&3`);
  assert.equal((await byOtherName()).text, 'REACHED');
  assert.match((await talk('SSH-2.0-x')).text, /^SSH-2.0-x/);
  const older = world.run(`${connecting('a.test', echo.port)}; echo x >&3; read -r _ <&3; touch open; cat <&3; echo CUT`);
  await eventually(() => world.has('open'));

  world.restrict([{ hosts: ['a.test'], methods: ['GET'] }]);
  assert.match((await older).text, /CUT/);
  world.seen.length = 0;
  assert.match((await byOtherName()).text, /a client has to connect to it by that name/);
  assert.match((await talk('SSH-2.0-x')).text, /403[^]*allow only HTTP there/);
  assert.match((await talk('hello')).text, /HTTP\/1\.1 400/);
  assert.deepEqual(world.seen, []);
});

test('a body that the server leaves unread does not become a request', async (t) => {
  const world = await ruledWorld(t);
  world.write(`${world.outside}/server.py`, `import http.server
class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def do_GET(self): self.send_response(204); self.end_headers()
    def do_DELETE(self): open("${world.outside}/deleted", "w"); self.do_GET()
http.server.HTTPServer(("127.0.0.1", 8090), Handler).serve_forever()`);
  const server = spawn('python3', [`${world.outside}/server.py`], { stdio: 'ignore' });
  world.afterwards(() => server.kill());
  await eventually(() => world.sh('curl -s 127.0.0.1:8090').status === 0);
  world.must('cordon allow net a.test:8090');
  const smuggle = () => world.run(String.raw`printf 'DELETE / HTTP/1.1\r\n\r\n' | curl -s --proxytunnel -X GET --data-binary @- -w '%{http_code}' a.test:8090; curl -s a.test:8090`);
  await smuggle();
  world.must('rm $OUTSIDE/deleted');
  world.restrict([{ hosts: ['a.test'], methods: ['GET'] }]);
  assert.equal((await smuggle()).text, '204');
  assert.ok(!world.has(`${world.outside}/deleted`));
});

test('without a secret, a host with rules may compress its replies', async (t) => {
  const answer = () => (request, response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(request.headers['accept-encoding']));
  const world = await ruledWorld(t, { answer });
  world.restrict([{ hosts: ['a.test'], methods: ['GET'] }]);
  assert.match((await world.run('curl -s --compressed https://a.test/')).text, /gzip/);
});

test("the rules also hold on the way through the user's proxy", needs('network of its own'), async (t) => {
  const proxied = [];
  const world = await ruledWorld(t, {
    async prepare(early) {
      const proxy = http.createServer((request, response) => response.end(String(proxied.push(`${request.method} ${request.url} ${request.headers['proxy-authorization']}`))));
      early.env.HTTP_PROXY = `http://me:pw@127.0.0.1:${(await serve(early, proxy)).port}`;
    },
  });
  world.must('cordon allow net far.invalid');
  world.restrict([{ hosts: ['far.invalid'], methods: ['GET', 'TRACE'] }]);
  await world.run('curl -s http://far.invalid/1 http://far.invalid/2 --next -d x http://far.invalid/3 --next -X TRACE http://far.invalid/4');
  assert.deepEqual(proxied, [1, 2].map((path) => `GET http://far.invalid:80/${path} Basic ${btoa('me:pw')}`));
});

test("a fetch tool of the agent's follows the rules too", async (t) => {
  const world = await ClaudeWorld.create(t);
  world.settings({ skipWebFetchPreflight: true });
  const site = await serve(world, net.createServer((socket) => socket.destroy()));
  world.write('.cordon.json', { network: { requests: [{ hosts: ['127.0.0.1'], paths: ['/docs'] }] } });
  const client = world.start();
  await client.type(`/cordon:allow net 127.0.0.1:${site.port}`);
  const fetch = (path) => client.call('WebFetch', { url: `https://127.0.0.1:${site.port}${path}`, prompt: 'x' });
  assertRefused(await fetch('/admin#/docs'), /its rules for requests do not allow it/);
  assertRefused(await client.call('Monitor', { description: 'x', ws: { url: `ws://127.0.0.1:${site.port}/docs` } }), /allow only HTTP/);
  assert.equal(site.hits, 0);
  await fetch('/docs/a');
  assert.ok(site.hits > 0);
});
