import { onSeatbelt } from './backend.js';
import { serveNames } from './servers.js';
import { World } from './world.js';

/** Shell that leaves a TCP connection on descriptor 3, or fails. Seatbelt has no way there but the proxy. */
export function connecting(host, port) {
  if (!onSeatbelt) return `exec 3<>/dev/tcp/${host}/${port}`;
  return `exec 3<>/dev/tcp/127.0.0.1/\${CORDON_PROXY##*:} && printf 'CONNECT ${host}:${port} HTTP/1.1\\r\\n\\r\\n' >&3 &&
    read -r answer <&3 && read -r _ <&3 && [[ $answer == *' 200 '* ]]`;
}

export async function networkWorld(t, { shim = '', prepare = () => {} } = {}) {
  const world = new World(t);
  world.asked = await serveNames(world);
  await prepare(world);
  world.must(`${shim} cordon run --session s -- true`);
  world.run = (script) => world.start('exec cordon-hook exec --session s -- bash -c "$0"', script);
  world.status = () => JSON.parse(world.must('cordon status --json'));
  world.supervisor = () => JSON.parse(world.must('cordon session list --json'))[0].supervisor;
  // Without one it is NaN, which process.kill() refuses. 0 would mean the test's own process group.
  world.gateway = () => parseInt(world.sh(`pgrep -f -P ${world.supervisor()} 'cordon gateway$'`).out, 10);
  return world;
}
