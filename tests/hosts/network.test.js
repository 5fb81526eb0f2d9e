import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { test } from 'node:test';
import { needs, nodeReachesHosts, onSeatbelt } from './support/backend.js';
import { ClaudeWorld, assertWorked } from './support/claude.js';
import { connecting, networkWorld } from './support/network.js';
import { certificate, echoServer, postgresServer, serve, serveNames, sshServer } from './support/servers.js';
import { eventually } from './support/world.js';

const hello = (request, response) => response.end(`HELLO ${request.headers.host}`);

test('real clients reach a host only while it is allowed, with no proxy settings', async (t) => {
  const world = await networkWorld(t);
  world.must('git update-server-info');
  const web = await serve(world, http.createServer((request, response) => {
    const file = world.path(`.git${request.url.split('?')[0]}`);
    if (request.url === '/') hello(request, response);
    else if (fs.existsSync(file)) response.end(fs.readFileSync(file));
    else response.writeHead(404).end();
  }));
  const ssh = await serve(world, sshServer(world.project));
  const database = await serve(world, postgresServer());
  const url = `http://a.test:${web.port}/`;
  world.write('Get.java', `class Get { public static void main(String[] a) throws Exception { new java.net.URL("${url}").openStream().transferTo(System.out); } }`);
  const clients = {
    curl: `curl -sS ${url}`,
    'git over http': `git clone -q ${url} $TMPDIR/http && echo HELLO`,
    'git over ssh': `GIT_SSH_COMMAND='ssh -F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null' git clone -q ssh://a.test:${ssh.port}/r $TMPDIR/ssh && echo HELLO`,
    node: `node -e 'fetch("${url}").then((r) => r.text()).then(console.log)'`,
    python: `python3 -c 'import urllib.request as u; print(u.urlopen("${url}").read())'`,
    java: 'java Get.java',
    psql: `psql -h a.test -p ${database.port} -U u -c 'select 1'`,
    'psql on localhost': `psql -h localhost -p ${database.port} -U u -c 'select 1'`,
    'raw TCP': `exec 3<>/dev/tcp/a.test/${web.port} && printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3 && cat <&3`,
  };
  assert.equal((await world.run('env | grep -ciE "^(https?|all)_proxy"')).text, onSeatbelt ? '6' : '0');
  // These know of no proxy.
  if (onSeatbelt) for (const name of ['psql', 'raw TCP']) delete clients[name];
  if (!nodeReachesHosts) delete clients.node;
  for (const [name, script] of Object.entries(clients)) assert.doesNotMatch((await world.run(script)).text, /^(b')?HELLO/m, name);
  assert.deepEqual([web.hits, ssh.hits, database.hits], [0, 0, 0]);
  assert.ok(!world.asked.includes('a.test'));

  world.must(`cordon allow net ${url}x; cordon allow net A.Test.:${ssh.port}; cordon allow net a.test:${database.port}; cordon allow net localhost:${database.port}`);
  for (const [name, script] of Object.entries(clients)) assert.match((await world.run(script)).text, /^(b')?HELLO/m, name);
  assert.ok(world.asked.includes('a.test'));
  assert.ok(world.journal().some(({ event, host, port, sent, received }) => event === 'close' && host === 'a.test' && port === web.port && sent > 0 && received > 0));
  assert.ok(world.journal().some(({ event, host }) => event === 'refusal' && host === 'a.test'));
});

test("ssh accepts the system's included configuration", needs('user namespace'), async (t) => {
  const world = await networkWorld(t);
  assert.match((await world.run('ssh -F /etc/ssh/ssh_config -G included')).text, /^port 2222$/m);
  // As nobody, ssh would take root's unmapped files for the user's own, so the copy itself is checked too.
  if (process.getuid() === 0) return t.skip('root needs no copy');
  const inode = 'stat -c %i /etc/ssh/ssh_config.d/test.conf';
  assert.notEqual((await world.run(inode)).text, world.must(inode));
});

test('a name gives no other port, and no wildcard or bare name gives loopback', async (t) => {
  const world = await networkWorld(t);
  const web = await serve(world, http.createServer(hello), 80);
  const other = await serve(world, http.createServer(hello));
  for (const rule of ['a.test:1', "'*'", "'*.test:80'", 'a.test']) {
    world.must(`cordon revoke all; cordon allow net ${rule}`);
    const { text } = await world.run(`curl -s http://a.test/ http://a.test:${other.port}/; curl -s -x $CORDON_PROXY http://localhost/ http://127.0.0.1:${other.port}/`);
    assert.match(text, /\/cordon:allow net a.test/, rule);
    assert.deepEqual([web.hits, other.hits], [0, 0], rule);
  }
  world.must('cordon allow net a.test:80');
  assert.equal((await world.run('curl -s http://a.test/')).text, 'HELLO a.test');
  world.must('cordon deny net 127.0.0.1');
  assert.doesNotMatch((await world.run('curl -s http://a.test/')).text, /HELLO/);
});

test('on ports 80 and 443 the Host header or server name has to be allowed too', async (t) => {
  const world = await networkWorld(t);
  const seen = [];
  const note = (request, response) => {
    seen.push(request.headers.host);
    hello(request, response);
  };
  await serve(world, http.createServer(note), 80);
  await serve(world, https.createServer(certificate(world), note), 443);
  world.must('cordon allow net a.test:80; cordon allow net a.test:443');
  const request = (host) => `GET / HTTP/1.1\\r\\nHost: ${host}\\r\\n\\r\\n`;
  const raw = (text) => `${connecting('a.test', 80)}; printf '${text}' >&3; cat <&3`;
  const fronting = ['curl -s -H Host:b.test http://a.test/', 'curl -s --cacert cert.pem --connect-to b.test:443:a.test:443 https://b.test/'];
  for (const script of [...fronting, raw(request('a.test') + request('b.test')), raw(request('a.test\\r\\nHost: b.test')), raw('GET http://b.test/ HTTP/1.0\\r\\n\\r\\n'),
    raw('SSH-2.0-x / HTTP/1.1\\r\\nHost: b.test\\r\\n\\r\\n'),
    `printf '${request('b.test')}' | openssl s_client -quiet -noservername -connect a.test:443 ${onSeatbelt ? '-proxy ${CORDON_PROXY##*@}' : ''}`]) {
    await world.run(script);
  }
  assert.deepEqual(seen, ['a.test']);
  assert.equal((await world.run('curl -s --cacert cert.pem https://a.test/')).text, 'HELLO a.test');
  world.must('cordon allow net b.test');
  for (const script of fronting) assert.equal((await world.run(script)).text, 'HELLO b.test');
});

for (const [backend, shim] of onSeatbelt ? [['Seatbelt', '']] : [['namespaces', ''], ['Landlock', 'kernel-shim --no-namespaces --']]) {
  test(`the gateway speaks HTTP proxy, CONNECT and SOCKS5, with ${backend}`, async (t) => {
    const world = await networkWorld(t, { shim });
    const web = await serve(world, http.createServer(hello));
    const ways = ['-x $CORDON_PROXY', '-p -x $CORDON_PROXY', '-x socks5h${CORDON_PROXY#http}', ''];
    const get = (way) => world.run(`curl -sS ${way} http://a.test:${web.port}/`);
    for (const way of ways) assert.match((await get(way)).text, /cordon: refused to/, way);
    assert.equal(web.hits, 0);
    world.must(`cordon allow net a.test:${web.port}`);
    for (const way of ways) assert.equal((await get(way)).text, `HELLO a.test:${web.port}`, way);
    if (backend === 'namespaces') return;

    // Here the port is on the host's loopback, where any local process could use it.
    const { host, username, password } = new URL((await world.run('echo $CORDON_PROXY')).text);
    const outside = (scheme, login) => world.start(`curl -s -x ${scheme}://${login}${host} http://a.test:${web.port}/`);
    for (const scheme of ['http', 'socks5h']) {
      for (const login of ['', 'cordon:wrong@']) assert.doesNotMatch((await outside(scheme, login)).text, /HELLO/);
      assert.match((await outside(scheme, `${username}:${password}@`)).text, /HELLO/);
    }
    const hits = web.hits;
    await world.run(`python3 -c 'import socket
for attempt in (lambda: socket.create_connection(("127.0.0.1", ${web.port})), lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, ("127.0.0.1", ${web.port})),
                lambda: socket.socket(proto=262).connect(("127.0.0.1", ${web.port})), lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"\\0" * 12 + b"\\4leak\\0\\0\\1\\0\\1", ("127.0.0.1", 53))):
    try: attempt()
    except OSError: pass'`);
    assert.equal(web.hits, hits);
    assert.ok(!world.asked.includes('leak'));
  });
}

test("connections go through the user's own proxy, except those in NO_PROXY", needs('network of its own'), async (t) => {
  const log = [];
  let echo;
  const world = await networkWorld(t, {
    async prepare(early) {
      echo = await serve(early, echoServer());
      const proxy = http.createServer((request, response) => response.end(`PROXIED ${request.url}`)).on('connect', (request, socket) => {
        log.push([request.url, request.headers['proxy-authorization']]);
        socket.write('HTTP/1.1 200 OK\r\n\r\n');
        socket.pipe(socket);
      });
      early.env.HTTPS_PROXY = `http://me:p%40ss@127.0.0.1:${(await serve(early, proxy)).port}`;
      early.env.NO_PROXY = 'other.example, .direct.invalid';
    },
  });
  // Only the proxy could resolve these names.
  world.must(`cordon allow net far.invalid; cordon allow net far.invalid:22; cordon allow net x.direct.invalid:22; cordon allow net localhost:${echo.port}`);
  const talk = (address) => world.run(`exec 3<>/dev/tcp/${address}; echo ping >&3; head -1 <&3`);
  assert.equal((await talk('far.invalid/22')).text, 'ping');
  assert.equal((await world.run('curl -s http://far.invalid/p?q')).text, 'PROXIED http://far.invalid:80/p?q');
  assert.doesNotMatch((await world.run('curl -s -X TRACE http://far.invalid/')).text, /PROXIED/);
  assert.match((await talk('x.direct.invalid/22')).text, /could not be reached: the name does not resolve/);
  assert.equal((await talk(`localhost/${echo.port}`)).text, 'ping');
  assert.deepEqual(log, [['far.invalid:22', `Basic ${btoa('me:p@ss')}`]]);
  assert.doesNotMatch((await world.run('env')).text + world.must('cordon log --json; cordon status'), /p%40ss|p@ss/);
});

test('a grant reaches running jobs, and revoke and expiry close their connections', async (t) => {
  const world = await networkWorld(t);
  let open = 0;
  const server = await serve(world, net.createServer((socket) => {
    open++;
    socket.on('close', () => open--).resume();
  }));
  await world.run(`(while :; do (${connecting('a.test', server.port)} && cat <&3); sleep 0.05; done) >/dev/null 2>&1 &`);
  await eventually(() => /a\.test/.test(world.must('cordon log --denied')));
  assert.equal(server.hits, 0);
  world.must(`cordon allow net a.test:${server.port}`);
  await eventually(() => open === 1);
  world.must(`cordon revoke net a.test:${server.port}`);
  await eventually(() => open === 0);
  world.must(`cordon allow net a.test:${server.port} --for 2s`);
  await eventually(() => open === 1);
  await eventually(() => open === 0);
  assert.equal(server.hits, 2);

  world.must(`cordon allow net b.test:${server.port} --once`);
  assert.equal((await world.run(connecting('b.test', server.port))).status, 0);
  assert.notEqual((await world.run(connecting('b.test', server.port))).status, 0);
  await eventually(() => open === 0);
  world.must(`cordon allow net b.test:${server.port} --once`);
  const reading = world.run(`${connecting('b.test', server.port)} && cat <&3`);
  await eventually(() => open === 1);
  world.must(`cordon deny net b.test:${server.port}`);
  assert.match((await reading).text, /reset/);
});

test('garbage, oversized and slow requests disturb no other connection', needs('network of its own'), async (t) => {
  const world = await networkWorld(t);
  const echo = await serve(world, echoServer());
  world.must(`cordon allow net a.test:${echo.port}`);
  world.write('abuse.py', `
import os, random, socket, urllib.parse
random.seed(1)
gateway = ("127.0.0.1", urllib.parse.urlparse(os.environ["CORDON_PROXY"]).port)
good = socket.create_connection(("a.test", ${echo.port}))
slow = [socket.create_connection(gateway, timeout=20) for _ in range(50)]
for s in slow: s.send(b"CONNECT a.t")
def refused(s):
    try: return not s.recv(99).startswith((b"HTTP/1.1 200", b"\\5\\0\\0"))
    except ConnectionError: return True
for junk in [b"\\0" * 9, b"GET /\\n\\n", b"GET / HTTP/1.1\\r\\n\\r\\n", b"CONNECT a.test:0 HTTP/1.1\\r\\n\\r\\n", b"CONNECT x HTTP/1.1\\r\\nA: " + b"a" * 99999, b"\\5\\1\\7"]:
    s = socket.create_connection(gateway, timeout=20)
    try: s.sendall(junk)
    except ConnectionError: continue
    assert refused(s), junk
udp = socket.socket(type=socket.SOCK_DGRAM)
for size in range(200): udp.sendto(random.randbytes(size * 9), ("127.0.0.1", 53))
assert socket.gethostbyname("a.test")
urgent = socket.create_connection(("a.test", ${echo.port}), timeout=20)
urgent.send(b"a"); urgent.send(b"!", socket.MSG_OOB); urgent.send(b"z")
assert urgent.makefile("rb").read(2) == b"az"
# Half-closed: the answer still arrives after this side has finished sending.
data = random.randbytes(200_000)
good.sendall(data); good.shutdown(socket.SHUT_WR)
assert good.makefile("rb").read() == data
assert all(refused(s) for s in slow)
print("fine")`);
  assert.equal((await world.run('python3 abuse.py')).text, 'fine');
});

test('1,000 open connections fit in 50 MB, also when nobody reads them', needs('network of its own'), async (t) => {
  const world = await networkWorld(t);
  const block = Buffer.alloc(256 << 10, 'x');
  const server = await serve(world, net.createServer((socket) => socket.end(block)));
  world.must(`cordon allow net a.test:${server.port}`);
  world.write('many.py', `
import os, resource, socket, time
resource.setrlimit(resource.RLIMIT_NOFILE, (2048, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
all = [socket.create_connection(("a.test", ${server.port})) for _ in range(1000)]
while not os.path.exists("go"): time.sleep(0.05)
print(sum(len(s.makefile("rb").read()) == ${block.length} for s in all))`);
  const client = world.run('python3 many.py');
  await eventually(() => server.hits === 1000);
  const kilobytes = [world.supervisor(), world.gateway()].reduce((sum, pid) => sum + Number(/VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1]), 0);
  world.write('go', '');
  assert.equal((await client).text, '1000');
  t.diagnostic(`supervisor and gateway: ${kilobytes} kB`);
  if (process.env.CORDON_TEST_PRESET !== 'sanitize') assert.ok(kilobytes < 50_000, `${kilobytes} kB`);
});

test('connections that only the client has closed are reclaimed, and a limit that is hit is explained', needs('network of its own'), async (t) => {
  const world = await networkWorld(t, { shim: 'ulimit -n 600;' });
  const server = await serve(world, net.createServer({ allowHalfOpen: true }, (socket) => socket.write('x')));
  world.must(`cordon allow net a.test:${server.port}`);
  world.write('many.py', `
import socket, sys
kept, served = [], 0
for _ in range(500):
    try:
        s = socket.create_connection(("a.test", ${server.port}))
        served += s.recv(1) == b"x"
        kept.append(s) if sys.argv[1] == "keep" else s.close()
    except OSError: pass
print(served)`);
  assert.equal((await world.run('python3 many.py close')).text, '500');
  const { text } = await world.run('python3 many.py keep');
  assert.ok(Number.parseInt(text, 10) <= 200, text);
  assert.match(text, /refused a new connection \(the session has 200 connections open, which is its limit\)/);
});

test('names are answered over TCP too, and only allowed ones', needs('network of its own'), async (t) => {
  const world = await networkWorld(t);
  const lookUp = async () => (await world.run('RES_OPTIONS=use-vc getent ahostsv4 a.test')).text;
  assert.match(await lookUp(), /^cordon: refused to look up a\.test/);
  world.must('cordon allow net a.test');
  assert.match(await lookUp(), /^198\.18\./);
  assert.ok(!world.asked.includes('a.test'));
  assert.deepEqual(world.status().ports, []);
});

test("a fetch tool's unlisted host is refused if its address is local", async (t) => {
  const world = await ClaudeWorld.create(t);
  await serveNames(world);
  const web = await serve(world, https.createServer(certificate(world), hello));
  world.settings({ skipWebFetchPreflight: true });
  const client = world.start();
  const page = { url: `https://a.test:${web.port}/`, prompt: 'x' };
  assert.match((await client.call('WebFetch', page)).text, /its address, 127\.0\.0\.1, is local or private/);
  assert.equal(web.hits, 0);
  await client.type(`/cordon:allow net a.test:${web.port}`);
  await client.call('WebFetch', page);
  assert.ok(web.hits > 0);
});

test('when the supervisor dies, the network is closed', async (t) => {
  const world = await networkWorld(t, { shim: onSeatbelt ? '' : 'kernel-shim --no-namespaces --' });
  const web = await serve(world, http.createServer(hello));
  world.must(`cordon allow net a.test:${web.port}`);
  // Under Landlock a job outlives its supervisor, so this is the backend on which it could go wrong.
  // With its listener gone it can open no file for writing, so it has one open already.
  await world.run(`(while [ ! -e stop ]; do curl -s http://a.test:${web.port}/ || echo closed >&3; sleep 0.05; done; echo ended >&3) >/dev/null 2>&1 3>result &`);
  await eventually(() => web.hits > 0);
  process.kill(world.supervisor(), 'SIGKILL');
  await eventually(() => world.read('result') !== '');
  const [hits, before] = [web.hits, world.read('result')];
  await eventually(() => world.read('result') !== before);
  assert.equal(web.hits, hits);
  world.write('stop', '');
  await eventually(() => world.read('result').includes('ended'));
});

test("a dev server appears on the host's loopback only, on another port if need be, and not under strict", needs('network of its own'), async (t) => {
  const world = await networkWorld(t);
  const taken = await serve(world, http.createServer(hello));
  const start = (port, host) => world.run(`node -e 'http.createServer((q, r) => r.end("INSIDE")).listen(${port}, "${host}")' >/dev/null 2>&1 &`);
  const get = async (port) => (await world.start(`curl -s http://localhost:${port}/`)).text;
  await start(3000, '0.0.0.0');
  await start(3001, '::1');
  await start(taken.port, '127.0.0.1');
  await eventually(() => world.status().ports.length === 3);
  const moved = world.status().ports.find(({ port }) => port === taken.port).host_port;
  for (const port of [3000, 3001, moved]) assert.equal(await get(port), 'INSIDE');
  assert.match(await get(taken.port), /HELLO/);
  assert.match((await world.run('curl -s http://localhost:3000/')).text, /^INSIDE.*is not free on the host/);
  assert.deepEqual(world.must("ss -Hltn 'sport = 3000' | awk '{print $4}' | sort").split('\n'), ['127.0.0.1:3000', '[::1]:3000']);
  assert.match(world.must('cordon status'), new RegExp(`localhost:${moved} \\(port ${taken.port} inside\\)`));

  world.must('cordon profile strict');
  assert.equal(await get(3000), '');
  world.must('cordon profile default');
  await eventually(async () => (await get(3000)) === 'INSIDE');
  await world.run('pkill node');
  await eventually(() => world.must("ss -Hltn 'sport = 3000'") === '');
});

test("default allows the registries of the user's own tools, never the project's", async (t) => {
  let registry;
  const world = await networkWorld(t, {
    async prepare(early) {
      registry = await serve(early, http.createServer((request, response) => response.end('{"name":"p","dist-tags":{"latest":"1.2.3"},"versions":{"1.2.3":{"name":"p","version":"1.2.3"}}}')));
      early.write('~/.npmrc', `registry=http://npm.test:${registry.port}/\n@co:registry = https://scoped.test/\n//npm.test/:_authToken=hush\nproxy=http://not-a-registry.test\n`);
      early.write('~/.config/pip/pip.conf', '[global]\nindex-url = https://u:hush@pip.test:8443/simple\nextra-index-url =\n  https://extra.test/\n# https://comment.test/\n');
      early.write('~/.config/uv/uv.toml', '[[index]]\nurl = "https://uv.test/simple"\n');
      early.write('~/.cargo/config.toml', '[source.mirror]\nregistry = "sparse+https://cargo.test/index/"\n');
      early.write('~/.m2/settings.xml', '<settings xmlns="http://xmlns.test/"><!-- <url>https://comment.test</url> --><mirrors><mirror><url>\n https://maven.test/r</url></mirror></mirrors><site><url>https://not-a-registry.test</url></site></settings>');
      early.write('~/.condarc', 'channel_alias: https://conda.test\nproxy_servers:\n  https: http://not-a-registry.test\n');
      early.env.GOPROXY = 'https://go.test,direct';
      for (const name of ['pip.conf', 'uv.toml', '.cargo/config.toml', 'sub/.npmrc']) early.write(name, 'registry=https://project.test/\n');
      early.env.PIP_CONFIG_FILE = early.path('pip.conf');
    },
  });
  assert.deepEqual(world.status().hosts.filter((host) => /\.test\b/.test(host)),
    ['cargo.test:443', 'conda.test:443', 'extra.test:443', 'go.test:443', 'maven.test:443', `npm.test:${registry.port}`, 'pip.test:8443', 'scoped.test:443', 'uv.test:443']);
  assert.equal((await world.run('npm view p version --no-update-notifier')).text, '1.2.3');
  assert.doesNotMatch((await world.run('env; cat ~/.npmrc')).text, /hush/);
  assert.equal(world.sh('cordon why net github.com').status, 0);
  world.must('cordon profile readonly');
  assert.deepEqual(world.status().hosts, []);
});

test('a tool with no configuration is asked for its default, unless the agent could have written it', async (t) => {
  const world = await networkWorld(t, {
    prepare(early) {
      early.must('rm ~/.npmrc');
      early.write('~/tools/npm', '#!/bin/sh\necho https://default.test/\n', 0o755);
      early.write('bin/npm', '#!/bin/sh\necho https://planted.test/\n', 0o755);
      early.env.PATH = `${early.project}/bin:${early.home}/tools:${early.env.PATH}`;
    },
  });
  assert.deepEqual(world.status().hosts.filter((host) => /\.test\b/.test(host)), ['default.test:443']);
});

test('in Claude Code, a refusal names the grant, and the grant works at once', async (t) => {
  const world = await ClaudeWorld.create(t);
  await serveNames(world);
  const web = await serve(world, http.createServer(hello));
  const client = world.start();
  const fetching = `curl -s http://a.test:${web.port}/ || true`;
  assert.match((await client.bash(fetching)).text, /\/cordon:allow net a\.test/);
  await client.type(`/cordon:allow net a.test:${web.port}`);
  const result = await client.bash(fetching);
  assertWorked(result);
  assert.match(result.text, /HELLO/);
  assert.doesNotMatch((await client.bash(`curl -sv ${world.model.url}`)).text, /HTTP\/1.1 404/);
});
