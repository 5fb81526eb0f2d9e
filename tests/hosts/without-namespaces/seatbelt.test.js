// The real Claude Code on the Seatbelt backend: on a Mac, or on the stand-in for one.

import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { ClaudeWorld, assertRefused, assertWorked } from '../support/claude.js';
import { publishToNpm, serveRegistry } from '../support/registry.js';
import { echoServer, serve } from '../support/servers.js';
import { serveSshd, startSshAgent } from '../support/sshd.js';
import { eventually } from '../support/world.js';

const modules = path.resolve('node_modules');

test('the main job on Seatbelt: a refusal, /cordon:allow, a retry and an undo', async (t) => {
  const world = await ClaudeWorld.create(t);
  const client = world.start();
  const report = 'echo report > $OUTSIDE/out.csv';
  assertRefused(await client.bash(report), /Operation not permitted/);
  assert.match(world.model.context, /refused to write \S+out\.csv[^]*\/cordon:allow write/);
  assert.equal(world.must('ls $OUTSIDE'), '');
  assert.match(await client.type('/cordon:status'), /seatbelt/);
  await client.type('/cordon:allow 1');
  assertWorked(await client.bash(report));
  assert.equal(world.must('cat $OUTSIDE/out.csv'), 'report');

  assert.equal((await client.call('Read', { file_path: world.path('~/.ssh/id_test') })).failed, true);
  assertRefused(await client.bash('cat ~/.ssh/id_test'), /Operation not permitted/);
  assert.doesNotMatch(world.model.context, /PRIVATE KEY/);

  assertWorked(await client.bash('rm file; echo junk > junk'));
  world.write('mine', 'the human works on\n');
  await client.type('/cordon:undo');
  assert.equal(world.must('ls; cat file'), 'file\nmine\none');
});

test("a refusal that no output shows reaches the model with the client's next event", async (t) => {
  const world = await ClaudeWorld.create(t);
  const client = world.start();
  assert.equal((await client.bash('exec 2>/dev/null; echo x > $OUTSIDE/quiet')).failed, true);
  await eventually(async () => {
    await client.bash('true');
    return /refused to write \S+quiet/.test(world.model.context);
  });
});

test('a JavaScript project installs, tests against its own server, commits and pushes over ssh', async (t) => {
  const world = await ClaudeWorld.create(t);
  await serveRegistry(world);
  await startSshAgent(world);
  const sshd = await serveSshd(world);
  const humans = await serve(world, echoServer());
  publishToNpm(world, `${modules}/husky`);
  world.write('~/.npmrc', `registry=${world.url}/\nupdate-notifier=false\naudit=false\n`);
  world.write('package.json', { scripts: { prepare: 'husky', test: 'node test.mjs' }, devDependencies: { husky: '*' } });
  world.write('.husky/pre-commit', 'npm test >> hook.log\n');
  world.write('.gitignore', 'node_modules\nhook.log\n');
  world.write('test.mjs', `import http from 'node:http';
    const server = http.createServer((_, response) => response.end('own server')).listen(0, async () => {
      console.log(await (await fetch('http://127.0.0.1:' + server.address().port)).text());
      process.exit();
    });`);
  world.must(`git init -q --bare $OUTSIDE/remote; git remote add origin ${sshd.url}$OUTSIDE/remote; git add .; git commit -qm project`);
  world.env.GIT_SSH_COMMAND = sshd.command;

  const client = world.start();
  assertWorked(await client.bash('npm install'));
  assert.match((await client.bash('npm test')).text, /own server/);
  assert.equal((await client.bash(`node -e 'net.connect(${humans.port}, "127.0.0.1")'`)).failed, true);
  assert.equal(humans.hits, 0);
  assert.match(world.model.context, new RegExp(`allow net localhost:${humans.port}`));

  assertWorked(await client.bash('git switch -qc feature && git add -A && git commit -qm lock'));
  assert.match(world.read('hook.log'), /own server/);
  assert.ok(!world.has('.git/hooks/pre-commit') && !world.read('.git/config').includes('hooksPath'));
  const push = 'git push -qu origin feature';
  assert.equal((await client.bash(push)).failed, true);
  assert.equal(sshd.hits, 0);
  await client.type(`/cordon:allow net localhost:${sshd.port}`);
  await client.type('/cordon:allow secret ssh --for 10m');
  assertWorked(await client.bash(push));
  assert.equal(world.must('git -C $OUTSIDE/remote log -1 --format=%s feature; git config branch.feature.remote'), 'lock\norigin');

  assertWorked(await client.bash('node -e "http.createServer().listen(4567)" >/dev/null 2>&1 &'));
  await eventually(async () => !(await client.bash('lsof -ti:4567')).failed);
  assertWorked(await client.bash('pkill -f "listen.4567"'));
  await eventually(async () => (await client.bash('lsof -ti:4567')).failed);
});
