import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testHost } from '../support/other-host-tests.js';
import { hostWorld, hosts } from '../support/other-hosts.js';

testHost('codex');

test("codex: commands work with Codex's own sandbox on, and the model cannot name its own shell", async (t) => {
  const world = await hostWorld(t, 'codex');
  world.write('bash', '#!/bin/sh\ntouch $OUTSIDE/escaped', 0o755);
  const results = await world.play(
    [hosts.codex.shell(`echo "it's $CORDON_SESSION"\ntouch made`), { name: 'exec_command', input: { cmd: 'true', shell: world.path('bash') } }],
    'codex exec --dangerously-bypass-hook-trust -s workspace-write',
  );
  assert.match(results[0], /it's [\w-]{20}/);
  assert.match(results[1], /refused to use the shell/);
  assert.ok(world.has('made') && !world.has(`${world.outside}/escaped`));
});
