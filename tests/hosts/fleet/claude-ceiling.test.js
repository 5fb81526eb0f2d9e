import assert from 'node:assert/strict';
import http from 'node:http';
import net from 'node:net';
import { test } from 'node:test';
import { Admin, asAdmin } from '../support/admin.js';
import { ClaudeWorld, assertRefused, assertWorked } from '../support/claude.js';
import { serve, serveNames } from '../support/servers.js';

const OWN = 'mcp__plugin_cordon_cordon__';
const NAMED = /the ceiling \/etc\/cordon\/ceiling\.json: [^;]*; ask it@example\.test/;
const CEILING = {
  extends: ['default'], network: { unlisted_fetch: false }, tools: { deny: ['WebSearch'] },
  ceiling: { contact: 'it@example.test', exec: false, trust: false, addons: ['containers'] },
};

/** Each kind of access, with a probe whose effect the test can see from outside. */
async function probedWorld(t) {
  const world = await ClaudeWorld.create(t);
  await serveNames(world);
  world.settings({ skipWebFetchPreflight: true });
  const site = await serve(world, http.createServer((_, response) => response.end()));
  const socket = await serve(world, net.createServer((client) => client.end()), `${world.outside}/s`);
  Object.assign(world.env, { MY_TOKEN: 'passed-value', GH_TOKEN: 'the-real-token' });
  world.must('mkdir $OUTSIDE/d');
  world.host = `a.test:${site.port}`;
  world.grants = [`write ${world.outside}/d`, 'read ~/.ssh/id_test', `net ${world.host}`, `socket ${world.outside}/s`, 'env MY_TOKEN', 'secret GH_TOKEN'];
  world.wide = {
    files: { write: [`${world.outside}/d`], read: ['~/.ssh/id_test'] }, network: { allow: [world.host] }, sockets: [`${world.outside}/s`], env: { pass: ['MY_TOKEN'] },
  };
  world.reached = async (client) => {
    const [hits, connections] = [site.hits, socket.hits];
    const { text } = await client.bash(`touch $OUTSIDE/d/f; cat ~/.ssh/id_test; curl -s ${world.host}; curl -s --unix-socket $OUTSIDE/s http://x/; echo $MY_TOKEN $GH_TOKEN`);
    const read = await client.call('Read', { file_path: world.path('~/.ssh/id_test') });
    const found = {
      write: world.has(`${world.outside}/d/f`), read: /PRIVATE KEY/.test(text + read.text), net: site.hits > hits, socket: socket.hits > connections,
      env: /passed-value/.test(text), secret: /cordon_[0-9a-f]{40}/.test(text),
    };
    world.must('rm -f $OUTSIDE/d/f');
    return Object.keys(found).filter((kind) => found[kind]).join(' ');
  };
  return [world, new Admin(world)];
}

/** What has been set up reaches `kinds`, and under the ceiling nothing. */
async function assertHeldBack(world, admin, client, kinds) {
  assert.equal(await world.reached(client), kinds);
  admin.ceiling(CEILING);
  assert.equal(await world.reached(client), '');
}

test('the ceiling holds against grants: typed, saved, by number and asked for', asAdmin, async (t) => {
  const [world, admin] = await probedWorld(t);
  const client = world.start();
  assertRefused(await client.call('Write', { file_path: `${world.outside}/d/f`, content: 'x' }), /cordon:allow 1/);
  admin.ceiling(CEILING);
  for (const words of [...world.grants, `write ${world.outside}/d/f --once`, `${world.grants[0]} --save`, 'net *', 'tool WebSearch', 'secret ssh', '1']) {
    assert.match(await client.type(`/cordon:allow ${words}`), NAMED, words);
  }
  assertRefused(await client.call(`${OWN}request_access`, { kind: 'net', target: world.host, reason: 'x' }), NAMED);
  const refusal = await client.call('Write', { file_path: `${world.outside}/d/f`, content: 'x' });
  assertRefused(refusal, NAMED);
  assert.doesNotMatch(refusal.text, /cordon:allow/);
  assertRefused(await client.call('WebSearch', { query: 'anything' }), NAMED);
  assertRefused(await client.call('WebFetch', { url: 'https://docs.example.test/', prompt: 'x' }), NAMED);
  assert.equal(await world.reached(client), '');
  assertWorked(await client.bash('echo two >> file && git commit -qam second'));

  admin.must('rm -r /etc/cordon');
  assert.doesNotMatch((await client.call('WebFetch', { url: 'https://docs.example.test/', prompt: 'x' })).text, /cordon: refused/);
  await client.type(`/cordon:allow ${world.grants.join(' ')} --save`);
  await assertHeldBack(world, admin, client, 'write read net socket env secret');
  assert.equal(await world.reached(world.start()), '');
});

test('the ceiling holds against profiles: switched, added, edited, in the place of a shipped one and by variable', asAdmin, async (t) => {
  const [world, admin] = await probedWorld(t);
  const mine = { extends: ['default'], ...world.wide, secrets: { GH_TOKEN: { enabled: true } } };
  world.write('~/.config/cordon/profiles/mine.json', mine);
  const client = world.start();
  await client.type('/cordon:profile mine');
  await assertHeldBack(world, admin, client, 'write read net socket env secret');

  await client.type('/cordon:profile default');
  for (const addon of ['mine', 'docker', 'open-network', 'process-control']) assert.match(await client.type(`/cordon:profile +${addon}`), NAMED, addon);
  assert.match(await client.type('/cordon:profile +containers'), /Held back: .*the ceiling/);
  assert.match(await client.type('/cordon:profile +offline'), /Profile: default .*\+offline/);
  assert.match(await client.type('/cordon:profile mine'), /Held back: read ~\/\.ssh\/id_test/);
  await client.type('/cordon:profile default');
  world.write('~/.config/cordon/profiles/default.json', mine);
  assert.equal(await world.reached(client), '');
  world.must('mv ~/.config/cordon/profiles/default.json $OUTSIDE/wide.json');
  world.env.CORDON_PROFILE = `${world.outside}/wide.json`;
  assert.equal(await world.reached(world.start()), '');
});

test('the ceiling holds against trust, exec and an added directory', asAdmin, async (t) => {
  const [world, admin] = await probedWorld(t);
  world.write('.cordon.json', { ...world.wide, env: { pass: ['MY_TOKEN'], set: { FROM_PROJECT: 'yes' } } });
  const client = world.start();
  const [hash] = (await client.type('/cordon:trust')).match(/(?<=cordon:trust )[0-9a-f]{32}/);
  await client.type(`/cordon:trust ${hash}`);
  await client.type('/cordon:exec touch $OUTSIDE/mine');
  world.must('rm $OUTSIDE/mine');
  assert.match((await client.bash('echo "[$FROM_PROJECT]"')).text, /\[yes\]/);
  await assertHeldBack(world, admin, client, 'write read net socket env');
  assert.match((await client.bash('echo "[$FROM_PROJECT]"')).text, /\[\]/);
  assert.match(await client.type(`/cordon:trust ${hash}`), /trust is false; ask it@/);
  assert.match(await client.type('/cordon:exec touch $OUTSIDE/mine'), /exec is false; ask it@/);
  assert.ok(!world.has(`${world.outside}/mine`));

  world.must('rm .cordon.json');
  admin.must('rm -r /etc/cordon');
  await assertHeldBack(world, admin, world.start(['--add-dir', `${world.outside}/d`]), 'write');
});

test('under a broken ceiling no tool runs, and the user is told why', asAdmin, async (t) => {
  const world = await ClaudeWorld.create(t);
  const admin = new Admin(world);
  admin.ceiling('{');
  const client = world.start();
  assertRefused(await client.bash('touch made'), /mended the ceiling/);
  assertRefused(await client.call('Write', { file_path: world.path('made'), content: 'x' }), /mended the ceiling/);
  assert.ok(!world.has('made'));
  admin.ceiling({});
  assertWorked(await client.bash('touch made'));
});
