import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { needs } from './support/backend.js';
import { World } from './support/world.js';

const PLAY = fileURLToPath(new URL('support/undo-rounds.js', import.meta.url));
const [SEEDS, ROUNDS] = process.env.CORDON_TEST_FULL ? [[1, 2, 3, 4], 300] : [[1], 80];

for (const seed of SEEDS) {
  test(`with random work, kills and a full disk, undo takes back the calls and nothing else (seed ${seed})`, needs('mounts for a small disk'), (t) => {
    const world = new World(t);
    const played = world.sh(`unshare -Urm node ${PLAY} ${seed} ${ROUNDS}`);
    assert.equal(played.status, 0, played.text);
    const counts = JSON.parse(played.out);
    t.diagnostic(played.out);
    for (const [what, count] of Object.entries(counts)) assert.ok(count > 0 || !process.env.CORDON_TEST_FULL, `no round had ${what}`);
    assert.ok(counts.undo > 0);
  });
}
