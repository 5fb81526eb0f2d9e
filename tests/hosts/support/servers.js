// Stand-ins for remote servers, on loopback.

import { spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import net from 'node:net';
import ssh2 from 'ssh2';

/** For a.test and b.test. The certificate is also in the project, as cert.pem. */
export function certificate(world) {
  const key = world.must('openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a.test -addext subjectAltName=DNS:a.test,DNS:b.test -keyout - -out cert.pem 2>/dev/null');
  return { key, cert: world.read('cert.pem') };
}

/** Starts `server` on a port or a Unix socket, counts its connections in `hits`, and ends it with the world. */
export async function serve(world, server, port = 0) {
  const sockets = new Set();
  server.hits = 0;
  server.on('connection', (socket) => {
    server.hits++;
    sockets.add(socket.on('error', () => {}));
  });
  await once(server.listen(typeof port === 'string' ? port : { port, host: '127.0.0.1', backlog: 2048 }), 'listening');
  server.port = server.address().port;
  world.afterwards(async () => {
    for (const socket of sockets) socket.destroy();
    await new Promise((closed) => server.close(closed));
  });
  return server;
}

export const echoServer = () => net.createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket));

/** The resolver of the tests' network namespace. Every name under .test is 127.0.0.1. Returns the names asked for. */
export async function serveNames(world) {
  const asked = [];
  const socket = createSocket('udp4').on('message', (packet, { port, address }) => {
    const labels = [];
    let at = 12;
    for (; packet[at] > 0; at += packet[at] + 1) labels.push(packet.toString('latin1', at + 1, at + 1 + packet[at]));
    asked.push(labels.join('.'));
    asked.beforeAnswer?.();
    const known = labels.at(-1) === 'test' && labels[0] !== 'docs';
    const record = known && packet.readUInt16BE(at + 1) === 1 ? Buffer.from('c00c000100010000000000047f000001', 'hex') : Buffer.alloc(0);
    const header = Buffer.from([packet[0], packet[1], 0x85, known ? 0x80 : 0x83, 0, 1, 0, record.length ? 1 : 0, 0, 0, 0, 0]);
    socket.send(Buffer.concat([header, packet.subarray(12, at + 5), record]), port, address);
  });
  await once(socket.bind(53, '127.0.0.1'), 'listening');
  world.afterwards(() => once(socket.close(), 'close'));
  return asked;
}

/** Lets anyone in, and serves one repository. */
export function sshServer(repository) {
  const ssh = new ssh2.Server({ hostKeys: [ssh2.utils.generateKeyPairSync('ecdsa', { bits: 256 }).private] }, (client) => {
    client.on('error', () => {}).on('authentication', (context) => context.accept());
    client.on('session', (open) =>
      open().on('exec', (start) => {
        const channel = start();
        const git = spawn('git', ['upload-pack', repository]);
        channel.pipe(git.stdin);
        git.stdout.pipe(channel, { end: false });
        git.on('close', (status) => {
          channel.exit(status);
          channel.end();
        });
      }),
    );
  });
  return net.createServer((socket) => ssh.injectSocket(socket));
}

/** Enough of PostgreSQL's protocol to answer any query with the command tag HELLO. */
export function postgresServer() {
  const message = (type, body) => Buffer.concat([Buffer.from([type.charCodeAt(0), 0, 0, 0, body.length + 4]), Buffer.from(body)]);
  const ready = message('Z', 'I');
  return net.createServer((socket) =>
    socket.on('data', (data) => {
      if (data.length === 8) socket.write('N');
      else if (data[0] === 0) socket.write(Buffer.concat([message('R', '\0\0\0\0'), ready]));
      else if (data[0] === 'Q'.charCodeAt(0)) socket.write(Buffer.concat([message('C', 'HELLO\0'), ready]));
    }),
  );
}
