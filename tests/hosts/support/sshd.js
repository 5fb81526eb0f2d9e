// The real ssh-agent and sshd, for a world.

import { spawn } from 'node:child_process';
import net from 'node:net';
import { userInfo } from 'node:os';
import { serve } from './servers.js';
import { eventually } from './world.js';

/** It holds the new key ~/.ssh/id_ed25519. */
export async function startSshAgent(world) {
  world.env.SSH_AUTH_SOCK = `${world.root}/agent`;
  const agent = spawn('ssh-agent', ['-D', '-a', world.env.SSH_AUTH_SOCK], { stdio: 'ignore' });
  world.afterwards(() => agent.kill());
  await eventually(() => world.has(world.env.SSH_AUTH_SOCK));
  world.must("ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id_ed25519; ssh-add -q ~/.ssh/id_ed25519");
}

/** It lets that key in. The server has the `url` of its root, and the `command` by which git reaches it. */
export async function serveSshd(world, host = 'localhost') {
  // sshd wants the account to have a shell, which the unprivileged test user lacks.
  const { username, uid, gid } = userInfo();
  world.write(`${world.root}/passwd`, `${username}:x:${uid}:${gid}::${world.home}:/bin/sh\nsshd:x:999:999::/:/bin/false\n`);
  world.write(`${world.root}/group`, `users:x:${gid}:\n`);
  world.must(`ssh-keygen -qt ed25519 -N '' -f ${world.root}/host`);
  const settings = [`HostKey=${world.root}/host`, `AuthorizedKeysFile=${world.home}/.ssh/id_ed25519.pub`, 'StrictModes=no', 'UsePAM=no', 'Subsystem=sftp internal-sftp'];
  const env = { LD_PRELOAD: 'libnss_wrapper.so', NSS_WRAPPER_PASSWD: `${world.root}/passwd`, NSS_WRAPPER_GROUP: `${world.root}/group` };
  const server = await serve(world, net.createServer((socket) => {
    const sshd = spawn('/usr/sbin/sshd', ['-ieqf', '/dev/null', ...settings.map((each) => `-o${each}`)], { env, stdio: ['pipe', 'pipe', 'inherit'] });
    socket.pipe(sshd.stdin).on('error', () => {});
    sshd.stdout.pipe(socket);
    // A connection that is reset has no end for the pipe to pass on.
    socket.on('close', () => sshd.stdin.end());
  }));
  world.write('~/.ssh/known_hosts', `[${host}]:${server.port} ${world.read(`${world.root}/host.pub`)}`);
  server.options = `-F /dev/null -o BatchMode=yes -o UserKnownHostsFile=${world.home}/.ssh/known_hosts`;
  server.command = `ssh ${server.options}`;
  server.url = `ssh://${username}@${host}:${server.port}`;
  return server;
}
