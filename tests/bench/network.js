// Bulk throughput and the time of a new connection: direct, through Cordon's gateway, and through srt's proxy.

import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { promisify } from 'node:util';
import { median } from './measure.js';

const ROUNDS = 5;
const CONNECTIONS = 300;
const block = Buffer.alloc(4 << 20);
const BLOCKS = 256;

const server = http.createServer(async (request, response) => {
  const blocks = request.url === '/bulk' ? BLOCKS : 0;
  response.writeHead(200, { 'content-length': blocks * block.length, connection: 'close' });
  for (let i = 0; i < blocks; i++) if (!response.write(block)) await once(response, 'drain');
  response.end();
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const { port } = server.address();

// The wrapper maps bench.test to loopback, so every route starts from the same name.
execFileSync('cordon', ['run', '--session', 'net', '--', 'true']);
execFileSync('cordon', ['allow', '--session', 'net', 'net', `bench.test:${port}`]);
const settings = `${process.env.HOME}/srt.json`;
fs.writeFileSync(settings, JSON.stringify({
  network: { allowedDomains: ['bench.test', `127.0.0.1:${port}`], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
}));
const routes = {
  direct: (script) => ['sh', ['-c', script]],
  cordon: (script) => ['cordon', ['run', '--session', 'net', '--', 'sh', '-c', script]],
  srt: (script) => ['srt', ['--settings', settings, '-c', script]],
};

/** curl's own figures, so that a sandbox's start-up does not count. */
async function measure(route, path, figure) {
  const { stdout } = await promisify(execFile)(...route(`curl -fsS -o /dev/null -w '%{${figure}}\\n' 'http://bench.test:${port}/${path}'`));
  return stdout.trim().split('\n').map(Number);
}

const results = Object.fromEntries(Object.keys(routes).map((name) => [name, { speeds: [], times: [] }]));
for (let round = 0; round < ROUNDS; round++) {
  for (const [name, route] of Object.entries(routes)) {
    results[name].speeds.push(...(await measure(route, 'bulk', 'speed_download')));
    results[name].times.push(...(await measure(route, `[1-${CONNECTIONS}]`, 'time_total')));
  }
}
const [speed, time] = [(name) => median(results[name].speeds) / 1e6, (name) => median(results[name].times) * 1e3];
console.log('\n         bulk MB/s  / direct   new connection ms  added');
for (const name of Object.keys(routes)) {
  const cells = [speed(name).toFixed(0), (speed(name) / speed('direct')).toFixed(2), time(name).toFixed(2), (time(name) - time('direct')).toFixed(2)];
  console.log(name.padEnd(8) + cells.map((cell, i) => cell.padStart([10, 10, 20, 7][i])).join(''));
}
execFileSync('cordon', ['session', 'stop', 'net']);
server.close();
