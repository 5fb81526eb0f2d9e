import { serveNames } from './servers.js';
import { World } from './world.js';

export async function networkWorld(t, { shim = '', prepare = () => {} } = {}) {
  const world = new World(t);
  world.asked = await serveNames(world);
  await prepare(world);
  world.must(`${shim} cordon run --session s -- true`);
  world.run = (script) => world.start('exec cordon-hook exec --session s -- bash -c "$0"', script);
  world.status = () => JSON.parse(world.must('cordon status --json'));
  world.supervisor = () => JSON.parse(world.must('cordon session list --json'))[0].supervisor;
  world.gateway = () => Number(world.sh(`pgrep -x -P ${world.supervisor()} cordon-gateway`).out);
  return world;
}
