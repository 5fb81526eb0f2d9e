// Holds this build to each release: release/N has what that release stored, and what it answered.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { needs } from './support/backend.js';
import { World } from './support/world.js';

const RELEASES = fileURLToPath(new URL('release', import.meta.url));

/** These differ from run to run or from machine to machine, or are prose. Only their type has to stay. */
const FREE = new Set(['time', 'expires', 'kept_at', 'supervisor', 'mechanisms', 'gaps', 'checks', 'plan', 'description', 'title', 'instructions', 'additionalContext']);
/** A later release may add to these lists. An object in one is found by its name. */
const GROWING = /\.(available|tools|profiles|hosts|enum|outputSchema\.required)$/;

/** All that `released` has is in `now` too. Keys may be added, and so may lines to a message for the user. */
function assertKept(now, released, place, key = '') {
  const type = (value) => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);
  assert.equal(type(now), type(released), place);
  if (FREE.has(key) || (key === 'version' && type(now) === 'string') || (key === 'text' && place.includes('"status"'))) return;
  if (key === 'systemMessage') {
    for (const line of released.split('\n')) assert.ok(now.split('\n').includes(line), `${place}: ${now}`);
  } else if (Array.isArray(now) && GROWING.test(place)) {
    for (const each of released) assertKept(now.find((other) => (other.name ?? other) === (each.name ?? each)), each, `${place}[${each.name ?? each}]`);
  } else if (type(now) === 'array' || type(now) === 'object') {
    assert.equal(now.length, released.length, `${place}: ${JSON.stringify(now)}`);
    for (const [name, value] of Object.entries(released)) assertKept(now[name], value, `${place}.${name}`, name);
  } else {
    // Release 1 cut a long line of the log without a mark.
    const steady = (value) => (typeof value === 'string' ? value.replace(/\/held\/\d+-\w+|…$/g, '') : value);
    assert.equal(steady(now), steady(released), place);
  }
}

for (const release of fs.readdirSync(RELEASES).filter((name) => /^\d+$/.test(name))) {
  for (const [mode, claim] of [['fresh', 'commands and MCP tools answer as in'], ['stored', 'profiles, grants, journals, held changes and checkpoints open whole from']]) {
    test(`${claim} release ${release}`, needs('mounts for the paths that a release recorded'), (t) => {
      const world = new World(t);
      const archive = mode === 'stored' ? `${RELEASES}/${release}/home.tar.gz` : '';
      const played = world.sh(`unshare -Urm node ${RELEASES}/play.js ${mode} ${world.outside} ${archive}`);
      assert.equal(played.status, 0, played.text);
      const answers = JSON.parse(played.out);
      const released = JSON.parse(fs.readFileSync(`${RELEASES}/${release}/${mode}.json`, 'utf8'));
      assert.equal(answers.length, released.length);
      for (const [i, answer] of released.entries()) assertKept(answers[i], answer, answer.command);
    });
  }
}
