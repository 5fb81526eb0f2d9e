import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Admin, asAdmin } from '../support/admin.js';
import { hostWorld, hosts } from '../support/other-hosts.js';

const { shell, status } = hosts.codex;

async function escapes(world, command) {
  await world.play([shell('touch $OUTSIDE/f')], command);
  const wrote = world.has(`${world.outside}/f`);
  world.must('rm -f $OUTSIDE/f');
  return wrote;
}

test('codex: hooks in the requirements run without trust, and a user cannot switch them off', asAdmin, async (t) => {
  const world = await hostWorld(t, 'codex');
  const admin = new Admin(world);
  const ways = ['', '--disable hooks --dangerously-bypass-hook-trust', '-c features.hooks=false --dangerously-bypass-hook-trust']
    .map((way) => `codex exec ${way} -s danger-full-access`);
  for (const way of ways) assert.equal(await escapes(world, way), true, way);
  admin.must('cordon setup codex --managed');
  for (const way of ways) assert.equal(await escapes(world, way), false, way);

  world.must('cordon setup codex --remove');
  assert.equal(await escapes(world, ways[0]), false);
  const results = await world.play([shell('echo "in $CORDON_SESSION"; touch made'), status], 'codex exec -s workspace-write -c mcp_servers.cordon.default_tools_approval_mode=approve');
  assert.match(results.at(-2), /in [\w-]{20}/);
  assert.match(results.at(-1), /backend/);
  assert.match(world.sh('cordon doctor').text, /holds +Codex's requirements attach this installation\n +holds +Codex runs/);
  admin.must('cordon setup codex --managed --remove');
  assert.equal(await escapes(world, ways[0]), true);
});

test('codex: with the user’s hooks and the managed ones, each call is handled once', asAdmin, async (t) => {
  const world = await hostWorld(t, 'codex');
  new Admin(world).must('cordon setup codex --managed');
  await world.play([shell('echo x >> count'), hosts.codex.write(world.path('new')), hosts.codex.write(`${world.outside}/new`)]);
  assert.equal(world.read('count'), 'x\n');
  assert.deepEqual(world.journal().map((entry) => entry.event), ['start', 'call', 'exit', 'tool', 'refusal']);
});
