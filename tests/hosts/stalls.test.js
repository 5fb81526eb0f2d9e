// The gateway is a process of its own, and nothing in the supervisor holds up anything else.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { test } from 'node:test';
import { needs, onSeatbelt } from './support/backend.js';
import { connecting, networkWorld } from './support/network.js';
import { serve } from './support/servers.js';
import { eventually } from './support/world.js';

/** A server that is allowed, and a job that keeps one connection to it busy and makes a new one when that ends. */
async function talking(world) {
  const state = { open: 0, bytes: 0 };
  state.server = await serve(world, net.createServer((socket) => {
    state.open++;
    socket.on('data', (data) => { state.bytes += data.length; }).on('close', () => state.open--);
  }));
  state.host = `a.test:${state.server.port}`;
  world.must(`cordon allow net ${state.host}`);
  await world.run(`(while :; do (${connecting('a.test', state.server.port)} && while echo x >&3; do sleep 0.02; done); sleep 0.05; done) >/dev/null 2>&1 &`);
  state.flows = async () => {
    const before = state.bytes;
    await eventually(() => state.bytes > before + 10);
  };
  await state.flows();
  return state;
}

test('the gateway is confined, and holds no file', needs('seccomp'), async (t) => {
  const world = await networkWorld(t);
  assert.equal(world.gateway(), NaN);
  await talking(world);
  const status = (pid) => fs.readFileSync(`/proc/${pid}/status`, 'utf8');
  const filters = (pid) => Number(/Seccomp_filters:\s*(\d+)/.exec(status(pid))[1]);
  assert.equal(filters(world.gateway()), filters(world.supervisor()) + 1);
  assert.match(status(world.gateway()), /CapPrm:\s*0+\n[^]*NoNewPrivs:\s*1/);
  const held = () => fs.readdirSync(`/proc/${world.gateway()}/fd`).map((fd) => fs.readlinkSync(`/proc/${world.gateway()}/fd/${fd}`));
  if (process.getuid() === 0) assert.deepEqual(held().filter((name) => name.startsWith('/') && name !== '/dev/null'), []);
  else assert.throws(held, /EACCES/);
});

test('when the gateway dies its connections end, and the network stays closed until it is replaced', async (t) => {
  const world = await networkWorld(t);
  const talk = await talking(world);
  const first = world.gateway();
  process.kill(first, 'SIGKILL');
  await eventually(() => talk.server.hits === 2 && talk.open === 1);
  await talk.flows();
  assert.notEqual(world.gateway(), first);
  assert.match((await world.run('true')).text, /the network gateway is gone/);

  // One that keeps dying is not replaced at once.
  await eventually(() => {
    const gateway = world.gateway();
    if (gateway) process.kill(gateway, 'SIGKILL');
    return world.status().gaps.some(({ text }) => /the network is closed/.test(text));
  });
  await eventually(() => talk.open === 0);
  await talk.flows();
});

test('revoke returns only when the connection is gone, even if the gateway hangs', async (t) => {
  const world = await networkWorld(t);
  const talk = await talking(world);
  const established = () => world.must(`ss -Htn state established 'dport = ${talk.server.port}'`);
  const first = world.gateway();
  assert.notEqual(established(), '');
  world.must(`cordon revoke net ${talk.host}`);
  assert.equal(established(), '');
  assert.equal(world.gateway(), first);

  world.must(`cordon allow net ${talk.host}`);
  await talk.flows();
  process.kill(first, 'SIGSTOP');
  world.must(`cordon revoke net ${talk.host}`);
  assert.equal(established(), '');
  assert.ok(!fs.existsSync(`/proc/${first}`));
});

test('a grant expires for a running job also where servers cannot be listed', async (t) => {
  const world = await networkWorld(t, { shim: 'kernel-shim --no-sock-diag --' });
  const talk = await talking(world);
  world.must(`cordon revoke all; cordon allow net ${talk.host} --for 3s`);
  await talk.flows();
  await eventually(() => talk.open === 0);
});

/** Names that start with "docs" do not resolve, so the way to them leads through the user's proxy. */
async function behindProxy(t, answer) {
  const proxy = net.createServer(answer);
  const world = await networkWorld(t, {
    async prepare(each) { each.env.https_proxy = `http://127.0.0.1:${(await serve(each, proxy)).port}`; },
  });
  const reach = async (name) => {
    world.must(`cordon allow net ${name}`);
    return (await world.run(`${connecting(name, 443)} && timeout 60 cat <&3`)).text;
  };
  return { world, proxy, reach };
}

test('a host that is revoked while its name is looked up is not dialled', async (t) => {
  const { world, proxy, reach } = await behindProxy(t, (socket) => socket.end('HTTP/1.1 502 CONTROL\r\n\r\n'));
  assert.match(await reach('docs.a.test'), /CONTROL/);
  world.asked.beforeAnswer = () => world.sh('cordon revoke all');
  await reach('docs.b.test');
  assert.ok(world.asked.includes('docs.b.test'));
  assert.equal(proxy.hits, 1);
});

test('a proxy that never finishes its answer is given up on', { skip: !process.env.CORDON_TEST_FULL }, async (t) => {
  const { reach } = await behindProxy(t, (socket) => {
    const timer = setInterval(() => socket.write('x'), 500);
    socket.on('close', () => clearInterval(timer));
  });
  assert.match(await reach('docs.test'), /could not be reached: the user's proxy gave no answer/);
});

test('while a checkpoint is made, status and reads are answered, connections flow, grants expire and protected names go', async (t) => {
  const world = await networkWorld(t);
  const talk = await talking(world);
  // Neither the listener nor Seatbelt's rules stop these, so the name does reach the project.
  const [planted, plant] = onSeatbelt
    ? ['d/.envrc', 'd=$XDG_CACHE_HOME/d; mkdir -p $d; echo {} > $d/.envrc; mv $d .']
    : ['.mcp.json', 'echo {} > /proc/self/cwd/.mcp.json'];
  await world.run(`(while [ ! -e ${world.outside}/go ]; do sleep 0.02; done; ${plant}) >/dev/null 2>&1 &`);
  // While the store is locked, a checkpoint lasts for as long as the test likes.
  const holder = spawn('bash', ['-c', 'exec 3<~/.local/state/cordon/checkpoints/*/lock; flock 3; echo held; read'], { env: world.env });
  world.afterwards(() => holder.kill());
  await once(holder.stdout, 'data');
  world.write('changed', 'by the human');
  let ended = false;
  const waiting = world.run('echo ran').finally(() => { ended = true; });
  await eventually(() => new RegExp(`-> FLOCK .* ${world.supervisor()} `).test(fs.readFileSync('/proc/locks', 'utf8')));

  assert.ok(world.status().jobs.length > 0);
  const read = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'read', arguments: { path: 'changed' } } };
  assert.match(world.sh('cordon mcp --session s', { input: `${JSON.stringify(read)}\n` }).out, /by the human/);
  await talk.flows();
  fs.writeFileSync(`${world.outside}/go`, '');
  await eventually(() => world.journal().some(({ event }) => event === 'held') && !world.has(planted));
  world.must(`cordon revoke all; cordon allow net ${talk.host} --for 2s`);
  await talk.flows();
  await eventually(() => talk.open === 0);

  assert.ok(!ended);
  holder.stdin.end();
  assert.match((await waiting).text, /ran/);
});
