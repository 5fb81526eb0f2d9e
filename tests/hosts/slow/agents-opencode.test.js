import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testHost } from '../support/other-host-tests.js';
import { hostWorld, hosts } from '../support/other-hosts.js';

testHost('opencode');

test("opencode: a subagent's prompt cannot mention its way to a hidden file", async (t) => {
  const world = await hostWorld(t, 'opencode');
  const leaks = async () => {
    world.model.prompts.length = 0;
    await world.play([hosts.opencode.subagent('see @~/.ssh/id_test now')]);
    return world.model.prompts.join().includes('PRIVATE KEY');
  };
  assert.equal(await leaks(), false);
  world.must('cordon setup opencode --remove');
  assert.equal(await leaks(), true);
});
