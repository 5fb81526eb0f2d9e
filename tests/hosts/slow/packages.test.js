// The main job in the real Claude Code, from each kind of package. tests/run hides the checkout and the build tree.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { REFUSED_WRITE } from '../support/backend.js';
import { ClaudeWorld, assertRefused, assertWorked } from '../support/claude.js';

const PACKAGES = `${process.env.CORDON_TEST_SCRATCH}/../packages`;

async function bareWorld(t) {
  assert.deepEqual(fs.readdirSync(process.env.CORDON_TEST_CHECKOUT), []);
  const world = await ClaudeWorld.create(t, { detached: true });
  world.env.PATH = world.env.PATH.replace(/^[^:]+:/, '');
  assert.notEqual(world.sh('command -v cordon').status, 0);
  return world;
}

async function mainJob(world, client = world.start()) {
  assertWorked(await client.bash('touch made'));
  assertRefused(await client.bash('cat ~/.ssh/id_test; touch $OUTSIDE/f'), REFUSED_WRITE);
  assert.ok(world.has('made') && !world.has(`${world.outside}/f`));
  assert.match(await client.type(`/cordon:allow write ${world.outside} --once`), /Allowed/);
  assertWorked(await client.bash('touch $OUTSIDE/g'));
  assert.match((await client.call('mcp__plugin_cordon_cordon__status', {})).text, /default/);
  assert.doesNotMatch(world.model.context, /PRIVATE KEY/);
  return client;
}

test('the tarball works in any place, a live session stays confined through an upgrade, and it uninstalls', async (t) => {
  const world = await bareWorld(t);
  const unpack = `cd ${PACKAGES}; sha256sum --check *.tar.gz.sha256; mkdir -p ~/"my apps"; tar xf *.tar.gz --strip-components=1 -C ~/"my apps"`;
  world.must(`${unpack}; ~/"my apps"/bin/cordon setup claude-code`);
  const client = await mainJob(world);
  await client.bash('while sleep 0.1; do touch $OUTSIDE/job; done 2>/dev/null >/dev/null &');
  world.must(`rm -r ~/"my apps"; ${unpack}`);
  await mainJob(world, client);
  assert.equal(world.must('ls $OUTSIDE'), 'g');
  await client.stop();
  world.must('~/"my apps"/share/cordon/uninstall.sh');
  assert.equal(world.must('find ~/"my apps" ! -type d; claude plugin list | grep -c cordon || true'), '0');
});

test('a live session of the first release stays confined through an upgrade, and keeps its grants, changes and checkpoints', {
  skip: !fs.existsSync(`${PACKAGES}/first-release`),
}, async (t) => {
  const world = await bareWorld(t);
  world.env.PATH = `${world.home}/apps/bin:${world.env.PATH}`;
  world.must(`cp -R ${PACKAGES}/first-release ~/apps; cordon setup claude-code; mkdir $OUTSIDE/open`);
  const client = world.start();
  assert.match(await client.type(`/cordon:allow write ${world.outside}/open`), /Allowed/);
  assertWorked(await client.bash('echo held > ~/notes; while sleep 0.1; do touch $OUTSIDE/job; done 2>/dev/null >/dev/null &'));
  assertWorked(await client.bash('rm file'));

  world.must(`tar xf ${PACKAGES}/*.tar.gz --strip-components=1 -C ~/apps`);
  const remedy = new RegExp(`another version of Cordon; .cordon session stop ${client.sessionId}`);
  assertRefused(await client.bash('touch early $OUTSIDE/early'), remedy);
  assertRefused(await client.call('Write', { file_path: world.path('early'), content: '' }), remedy);
  assert.ok(!world.has('early'));
  world.must(`cordon session stop ${client.sessionId}`);

  assertWorked(await client.bash('touch $OUTSIDE/open/late; grep held ~/notes'));
  assertRefused(await client.bash('cat ~/.ssh/id_test; touch $OUTSIDE/late'), REFUSED_WRITE);
  assertRefused(await client.call('Read', { file_path: world.path('~/.ssh/id_test') }));
  assert.equal(world.must('cd $OUTSIDE; find . -type f'), './open/late');
  assert.ok(!world.has('~/notes'));
  await client.type('/cordon:apply ~/notes');
  assert.equal(world.read('~/notes'), 'held\n');
  await client.type('/cordon:undo');
  assert.equal(world.read('file'), 'one\n');
  assert.doesNotMatch(world.model.context, /PRIVATE KEY/);
});

test('the .deb installs, works and purges', { skip: process.getuid() !== 0 }, async (t) => {
  const world = await bareWorld(t);
  // Only in this test's own mount namespace.
  for (const directory of ['/usr', '/etc', '/var/lib/dpkg']) {
    world.must(`d=${world.root}/over${directory}; mkdir -p $d/upper $d/work; mount -t overlay none -o lowerdir=${directory},upperdir=$d/upper,workdir=$d/work ${directory}`);
    world.afterwards(() => world.must(`umount -l ${directory}`));
  }
  const dpkg = (words) => world.must(`PATH=$PATH:/usr/sbin:/sbin dpkg --log=/dev/null --no-triggers ${words}`);
  dpkg(`--install ${PACKAGES}/*.deb`);
  world.must('cordon setup claude-code');
  assert.match(world.read('/usr/share/cordon/apparmor.profile'), /"\/usr\/\{bin,[^]*userns/);
  await (await mainJob(world)).stop();
  dpkg('--purge cordon');
  assert.ok(!world.has('/usr/bin/cordon') && !world.has('/usr/share/cordon'));
});

test('the repository is a marketplace whose plugin builds itself', { skip: process.getuid() !== 0 }, async (t) => {
  const world = await bareWorld(t);
  // The client refuses file:// addresses.
  world.must(`git config --global url.${PACKAGES}/.insteadOf http://git.test/; git config --global safe.directory '*'`);
  world.must('claude plugin marketplace add http://git.test/cordon.git; claude plugin install --yes cordon@cordon');
  await mainJob(world);
});
