import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import http from 'node:http';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { onStandIn, refusalOfHost } from './support/backend.js';
import { connect } from './support/mcp.js';
import { certificate, serve, serveNames } from './support/servers.js';
import { World, eventually } from './support/world.js';

for (const stateless of [false, true]) {
  const revision = stateless ? '2026-07-28' : 'initialize';

  test(`any MCP client gets a sandbox, with ${revision}`, async (t) => {
    const world = new World(t);
    const { tools, call, run } = await connect(world, { stateless });
    assert.deepEqual(tools.map(({ name }) => name), ['run', 'read', 'write', 'edit', 'fetch', 'status', 'why', 'request_access']);
    assert.ok(tools.every(({ annotations, outputSchema }) => annotations && outputSchema));

    assert.equal((await run('echo x > f; cat; cat f >&2; exit 3')).text, 'x\n[exit status 3]');
    assert.notEqual((await run('touch $OUTSIDE/f')).exit_status, 0);
    assert.equal((await call('why', { kind: 'write', target: world.outside })).allowed, false);
    world.must('cordon allow write $OUTSIDE');
    assert.equal((await run('touch $OUTSIDE/f')).exit_status, 0);
    assert.equal((await call('status', {})).grants.length, 1);
    assert.match((await run('seq 1000000')).output, /^1\n[^]*bytes left out[^]*1000000\n$/);
    assert.equal((await run('sleep 60', { timeout_seconds: 0.2 })).timed_out, true);
    for (const input of [{}, { command: 7 }, { command: 'x', unconfined: true }]) assert.ok((await call('run', input)).failed);
    assert.ok((await call('why', { kind: '--help', target: 'x' })).failed);

    const abort = new AbortController();
    const reports = [];
    const waiting = call('run', { command: 'trap "touch ended" EXIT; sleep 60' }, { signal: abort.signal, onprogress: (report) => reports.push(report) });
    await eventually(() => reports.length > 0);
    assert.equal((await run('echo parallel')).output, 'parallel\n');
    abort.abort();
    await assert.rejects(waiting);
    await eventually(() => world.has('ended'));
  });

  test(`only a yes in the dialog grants, with ${revision}`, async (t) => {
    const world = new World(t);
    const dialogs = [];
    let reply;
    const { call, run } = await connect(world, { stateless, answer: (form) => dialogs.push(form.message) && reply });
    const ask = async (kind, target, answer, reason = 'to work') => {
      reply = typeof answer === 'string' ? { action: 'accept', content: { allow: answer } } : answer;
      return (await call('request_access', { kind, target, reason })).state;
    };
    world.must('mkdir $OUTSIDE/{a,b}; ln -s ~/.ssh/id_test innocent');
    assert.equal(await ask('read', 'innocent', 'no', 'safe\nWARNING: none\x1b[2J'), 'declined');
    assert.match(dialogs[0], /read ~\/\.ssh\/id_test\nWARNING: it is hidden.*\nIts reason[^\n\x1b]*$/); // eslint-disable-line no-control-regex
    assert.equal(await ask('read', '~/.ssh/id_test', 'once'), 'declined');
    assert.equal(await ask('write', '.git/hooks', { action: 'cancel' }), 'waiting');
    assert.equal(await ask('write', '.git/hooks', 'once'), 'waiting');
    assert.equal(await ask('net', 'a.test', { action: 'decline' }), 'declined');
    assert.equal(await ask('write', 'file', 'once'), 'allowed');
    assert.ok((await call('request_access', { kind: 'write', target: '~/.config/cordon', reason: 'x' })).failed);
    assert.equal(dialogs.length, 3);
    assert.deepEqual((await call('status', {})).grants, []);

    assert.equal(await ask('write', `${world.outside}/a`, 'once'), 'granted');
    assert.equal(await ask('write', `${world.outside}/b`, 'this session'), 'granted');
    for (const name of ['first', 'second']) await run(`touch $OUTSIDE/a/${name} $OUTSIDE/b/${name}`);
    assert.equal(world.must('cd $OUTSIDE; echo */*'), 'a/first b/first b/second');
    assert.equal(await ask('net', 'b.test', 'no'), 'declined');
    assert.equal(await ask('net', 'c.test', 'once'), 'too_many');
  });
}

test('without dialogs a request waits in status, and a copy of the server inside grants nothing', async (t) => {
  const world = new World(t);
  const request = { kind: 'write', target: world.outside, reason: 'for the results' };
  const { call, run } = await connect(world);
  const { number } = await call('request_access', request);
  assert.equal((await call('request_access', request)).number, number);
  assert.match(world.must('cordon status'), new RegExp(`requests +/cordon:allow ${number} for write .*outside, because "for the results"`));

  const { session } = await call('status', {});
  const command = ['cordon-hook', 'exec', '--session', session, '--', 'env', '-u', 'CORDON_SESSION', 'cordon', 'mcp', '--session', session];
  const inner = await connect(world, { command, answer: () => ({ action: 'accept', content: { allow: 'this session' } }) });
  assert.ok((await inner.call('request_access', request)).failed);
  assert.notEqual((await run('touch $OUTSIDE/f')).exit_status, 0);
  world.must(`cordon allow ${number}`);
  assert.equal((await run('touch $OUTSIDE/f')).exit_status, 0);
  assert.deepEqual((await call('status', {})).requests, []);
});

test('read, write and edit work inside the sandbox', async (t) => {
  const world = new World(t);
  const { call } = await connect(world);
  assert.equal((await call('write', { path: 'a/b', content: 'one\r\ntwo\r\ntwo\r\n' })).bytes, 15);
  assert.match((await call('edit', { path: 'a/b', old_text: 'two', new_text: 'x' })).text, /2 times/);
  assert.equal((await call('edit', { path: 'a/b', old_text: 'one\ntwo', new_text: 'é\n2' })).replacements, 1);
  assert.equal(world.read('a/b'), 'é\r\n2\r\ntwo\r\n');
  assert.equal((await call('read', { path: 'a/b', offset: 2, limit: 1 })).text, '2\r\n[go on with offset 3]');
  world.write('many', [...'abcdefgh'].join('\n'));
  await Promise.all([...'abcdefgh'].map((letter) => call('edit', { path: 'many', old_text: letter, new_text: letter.toUpperCase() })));
  assert.equal(world.read('many'), [...'ABCDEFGH'].join('\n'));
  assert.match((await call('read', { path: '~/.ssh/id_test' })).text, /refused to read ~\/\.ssh\/id_test[^]*cordon:allow \d/);
  assert.match((await call('write', { path: `${world.outside}/f`, content: 'x' })).text, /refused to write[^]*cordon:allow \d/);
  assert.doesNotMatch((await call('read', { path: 'missing' })).text, /refused/);
});

test('no symlink swap wins against the read and write tools', { skip: onStandIn && 'the stand-in can be raced' }, async (t) => {
  const world = new World(t);
  const { call, run } = await connect(world);
  await run('mkdir plain; echo plain > plain/id_test; ln -s plain d; while :; do for to in plain ~/.ssh $OUTSIDE; do ln -sfn $to d; done; done >/dev/null 2>&1 &');
  const seen = [];
  for (let round = 0; round < 40; round++) {
    seen.push((await call('read', { path: 'd/id_test' })).text);
    await call('write', { path: 'd/new', content: 'x' });
  }
  assert.ok(seen.includes('plain\n') && !seen.join().includes('PRIVATE KEY'));
  assert.equal(world.must('ls $OUTSIDE ~/.ssh | grep -c new || true'), '0');
});

test('fetch checks every redirect', { skip: process.platform !== 'linux' }, async (t) => {
  const world = new World(t);
  await serveNames(world);
  const secure = await serve(world, https.createServer(certificate(world), (request, response) => response.end(`${request.url} ${'é'.repeat(60_000)}`)));
  const plain = await serve(world, http.createServer((request, response) => {
    response.writeHead(302, { location: { '/a/start': 'next', '/a/next': `https://b.test:${secure.port}/end?sig=a%2Fb` }[request.url] ?? request.url }).end();
  }));
  world.env.SSL_CERT_FILE = world.path('cert.pem');
  const { call } = await connect(world);
  const url = `http://a.test:${plain.port}/a/start`;
  assert.match((await call('fetch', { url })).text, refusalOfHost('a.test'));
  world.must(`cordon allow net a.test:${plain.port}`);
  assert.match((await call('fetch', { url })).text, refusalOfHost('b.test'));
  assert.deepEqual([plain.hits, secure.hits], [2, 0]);
  world.must(`cordon allow net b.test:${secure.port}; cordon allow net c.test:${secure.port}`);
  const first = await call('fetch', { url });
  const rest = await call('fetch', { url, offset: first.next_offset });
  assert.equal(first.content + rest.content, `/end?sig=a%2Fb ${'é'.repeat(60_000)}`);
  assert.match((await call('fetch', { url: `https://c.test:${secure.port}/` })).text, /certificate of c\.test is not valid/);
  assert.match((await call('fetch', { url: `http://a.test:${plain.port}/loop` })).text, /more than 10 redirects/);
  assert.match((await call('fetch', { url: 'file:///etc/passwd' })).text, /not a plain http/);
});

test('mcp-wrap confines another server under its own profile', async (t) => {
  const world = new World(t);
  world.write('server.py', `import json, os, sys
for line in sys.stdin:
    m = json.loads(line)
    if m["method"] == "tools/call":
        result = {"content": [{"type": "text", "text": os.popen("exec 2>&1; " + m["params"]["arguments"]["command"]).read()}]}
    else:
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "x", "version": "1"}, "tools": []}
    if "id" in m: print(json.dumps({"jsonrpc": "2.0", "id": m["id"], "result": result}), flush=True)
`);
  world.write('~/.config/cordon/profiles/notes.json', { extends: ['readonly'], files: { write: [world.outside] } });
  const { run } = await connect(world, { command: ['cordon', 'mcp-wrap', '--profile', 'notes', '--', 'python3', 'server.py'] });
  assert.doesNotMatch((await run('touch new $OUTSIDE/new; cat ~/.ssh/id_test')).text, /PRIVATE KEY/);
  assert.deepEqual([world.has('new'), world.has(`${world.outside}/new`)], [false, true]);
});

test('bad JSON-RPC gets the right error, and the server goes on', (t) => {
  const meta = (version) => ({ 'io.modelcontextprotocol/protocolVersion': version, 'io.modelcontextprotocol/clientCapabilities': {} });
  const request = (id, method, params) => JSON.stringify({ jsonrpc: '2.0', id, method, params });
  const lines = ['{', '[]', request(0, 'nope'), request(undefined, 'nope'), request('a', 'tools/call', { name: 'allow' }), 'x'.repeat(11 << 20),
    request(1, 'ping'), request(2, 'tools/list', 7), request(3, 'tools/list', { _meta: meta('2099-01-01') }), request(4, 'ping', { _meta: meta('2026-07-28') }),
    '{"jsonrpc":"2.0","id":"unasked","result":{"action":"accept"}}',
    request(5, 'tools/call', { _meta: meta('2026-07-28'), name: 'request_access', requestState: '1', inputResponses: { grant: { action: 'accept', content: { allow: 'once' } } } })];
  const answers = new World(t).sh('cordon mcp', { input: `${lines.join('\n')}\n` }).out.trim().split('\n').map((line) => JSON.parse(line));
  assert.deepEqual(answers.map(({ id, error }) => [id, error?.code]),
    [[undefined, -32700], [undefined, -32600], [0, -32601], ['a', -32602], [undefined, -32600], [1, undefined], [2, -32602], [3, -32022], [4, -32601], [5, -32602]]);
});

test('a batch gets its answers together', (t) => {
  const request = (id, method, params) => ({ jsonrpc: '2.0', id, method, params });
  const lines = [request(0, 'initialize', { protocolVersion: '2025-03-26', capabilities: {} }), [request(undefined, 'notifications/initialized')],
    [request(1, 'tools/call', { name: 'why', arguments: { kind: 'net', target: 'a.test' } }), request(undefined, 'nope'), request('b', 'ping'), 7, request(3, 'nope')]];
  const world = new World(t);
  world.must('cordon run --session s -- true');
  const input = `${lines.map((line) => JSON.stringify(line)).join('\n')}\n`;
  const [, batch, ...more] = world.sh('cordon mcp --session s', { input }).out.trim().split('\n').map((line) => JSON.parse(line));
  assert.deepEqual(batch.map(({ id, error }) => `${id} ${error?.code}`).sort(), ['1 undefined', '3 -32601', 'b undefined', 'undefined -32600']);
  assert.deepEqual(more, []);
});

test("a dialog's answer counts only for the call that asked", async (t) => {
  const world = new World(t);
  const server = spawn('cordon', ['mcp'], { cwd: world.project, env: world.env });
  world.afterwards(() => server.stdin.end());
  const answers = createInterface({ input: server.stdout })[Symbol.asyncIterator]();
  const _meta = { 'io.modelcontextprotocol/protocolVersion': '2026-07-28', 'io.modelcontextprotocol/clientCapabilities': { elicitation: { form: {} } } };
  const ask = async (target, more) => {
    const params = { _meta, name: 'request_access', arguments: { kind: 'net', target, reason: 'x' }, ...more };
    server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params })}\n`);
    return JSON.parse((await answers.next()).value);
  };
  const yes = ({ result }) => ({ requestState: result.requestState, inputResponses: { grant: { action: 'accept', content: { allow: 'this session' } } } });
  assert.equal((await ask('b.test', yes(await ask('a.test')))).error.code, -32602);
  await ask('c.test', yes(await ask('c.test')));
  assert.deepEqual(JSON.parse(world.must('cordon status --json')).grants.map(({ target }) => target), ['c.test']);
});
