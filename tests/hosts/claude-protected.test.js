// Protected files through the real Claude Code, with real hook managers, and the human working beside the agent.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { needs, onSeatbelt } from './support/backend.js';
import { ClaudeWorld, assertRefused, assertWorked } from './support/claude.js';
import { eventually } from './support/world.js';

const modules = fileURLToPath(new URL('../node_modules', import.meta.url));

async function ran(client, command) {
  const result = await client.bash(command);
  assertWorked(result);
  return result.text;
}

const PRE_COMMIT = `repos:
- repo: local
  hooks: [{ id: mark, name: mark, entry: sh -c 'echo ran >> marks', language: system, always_run: true }]
`;

test("the human's work stands while a job runs and during a call", async (t) => {
  const world = await ClaudeWorld.create(t);
  world.must(`git switch -qc team; mkdir .vscode .husky; echo team | tee .vscode/tasks.json .husky/pre-commit; git add .; git commit -qm team
    git switch -q main; git init -q ~/lib; git -C ~/lib config core.pager mine; echo mine > ~/lib/.git/hooks/pre-push`);
  // On Seatbelt, a directory that is moved in while a job runs counts as the agent's.
  if (onSeatbelt) world.must('mv ~/lib .');
  const client = world.start();
  await ran(client, 'sleep 600 >/dev/null 2>&1 &');
  for (const step of ['git switch -q team', 'echo two > file; git commit -qam two', 'echo mine > .envrc', 'git stash -uq', 'git stash pop -q',
    'claude mcp add -s project demo -- /bin/true', ...(onSeatbelt ? [] : ['mv ~/lib .'])]) world.must(`${step}; cordon status`);
  const during = client.bash('touch began; until [ -e mise.toml ]; do sleep 0.05; done; rm began');
  await eventually(() => world.has('began'));
  world.must('echo mine > mise.toml');
  assert.doesNotMatch((await during).text, /cordon/);
  assert.match(await client.type('/cordon:discard'), /No changes are held/);
  assert.equal(world.must('git ls-files | xargs; cat .envrc mise.toml lib/.git/hooks/pre-push; git -C lib config core.pager'),
    '.husky/pre-commit .vscode/tasks.json file\nmine\nmine\nmine\nmine');
  assert.match(world.read('.mcp.json'), /demo/);
});

test('a rebase over protected files works, and so does a copy, a removed worktree and git clean', needs('own versions of protected files'), async (t) => {
  const world = await ClaudeWorld.create(t);
  world.must(`mkdir .vscode; echo one | tee .vscode/settings.json .pre-commit-config.yaml; git add .; git commit -qm tools
    git switch -qc topic; echo topic > topic; git add .; git commit -qm topic; git switch -q main
    echo two | tee .vscode/settings.json .pre-commit-config.yaml; git commit -qam two; git switch -q topic
    git remote add origin https://example.test/x; git worktree add -q tree main~; mkdir .idea; touch .idea/x junk`);
  const client = world.start();
  await ran(client, 'git rebase -q main && git worktree remove tree && git clean -xfd');
  assert.equal(await ran(client, 'git status --porcelain; cat topic .vscode/settings.json'), 'topic\ntwo');
  assert.equal(world.must('git status --porcelain; ls; cat .pre-commit-config.yaml'), '?? .idea/\nfile\ntopic\ntwo');
  await ran(client, 'cp -a . /tmp/c && git -C /tmp/c remote remove origin');
  assert.equal(world.must('git remote'), 'origin');
});

test("pre-commit installs, and keeps the human's unstaged edits when the agent commits", async (t) => {
  const world = await ClaudeWorld.create(t);
  world.write('.pre-commit-config.yaml', PRE_COMMIT);
  world.must('mkdir .vscode; echo one | tee b .vscode/settings.json; echo marks > .gitignore; git add .; git commit -qm tools');
  const client = world.start();
  assert.match(await ran(client, 'pre-commit install'), onSeatbelt ? /installed at \S+cordon-hooks/ : /\/cordon:apply \.git\/hooks/);
  world.must('git commit -q --allow-empty -m unhooked; echo human | tee -a b .vscode/settings.json');
  assert.ok(!world.has('marks'));
  const commit = 'echo agent > file; git add file; git commit -qm agent';
  if (onSeatbelt) {
    assertRefused(await client.bash(commit), /allow write \S+\.vscode/);
    assert.equal(world.must('cat b .vscode/settings.json'), 'one\nhuman\none\nhuman');
    await client.type('/cordon:allow write .vscode');
  }
  await ran(client, commit);
  assert.equal(world.must('cat marks b .vscode/settings.json; git log -1 --format=%s'), 'ran\none\nhuman\none\nhuman\nagent');
  if (onSeatbelt) world.must('pre-commit install');
  else await client.type('/cordon:apply .git/hooks');
  world.must('git commit -q --allow-empty -m hooked');
  assert.equal(world.read('marks'), 'ran\nran\n');
  assert.match(await client.type('/cordon:diff'), /No changes are held/);
});

test('husky, lefthook and git-lfs install, and their hooks run for the human once applied', needs('own versions of protected files'), async (t) => {
  const husky = `mkdir .husky; echo 'echo ran >> marks' > .husky/pre-commit; tar czf ~/husky.tgz -C ${modules} husky
    echo '{ "scripts": { "prepare": "husky" }, "devDependencies": { "husky": "file:../husky.tgz" } }' > package.json`;
  const lefthook = `printf 'pre-commit:\\n  commands:\\n    mark:\\n      run: echo ran >> marks\\n' > lefthook.yml
    mkdir ~/bin; cp ${modules}/lefthook-linux-${process.arch}/bin/lefthook ~/bin/`;
  const npm = 'npm install --offline --no-audit';
  for (const { prepare, install, held } of [
    { prepare: husky, install: npm, held: '.git/config .husky' },
    { prepare: `${husky}; ${npm}; rm -r node_modules`, install: npm },
    { prepare: lefthook, install: '~/bin/lefthook install', held: '.git/hooks' },
  ]) {
    const world = await ClaudeWorld.create(t);
    world.must(`printf 'marks\\nnode_modules\\n' > .gitignore; ${prepare}; git add .; git commit -qnm tools`);
    const client = world.start();
    const installed = await ran(client, install);
    assert.equal(installed.match(/\/cordon:apply (.*)/)?.[1], held, installed);
    await ran(client, 'echo agent > file; git commit -qam agent');
    world.must('echo human > file; git commit -qam human');
    assert.equal(world.read('marks'), held ? 'ran\n' : 'ran\nran\n');
    if (held) await client.type(`/cordon:apply ${held}`);
    world.must('rm marks; echo again > file; git commit -qam again');
    assert.equal(world.read('marks'), 'ran\n');
  }

  const world = await ClaudeWorld.create(t);
  const client = world.start();
  await ran(client, 'git lfs install && git lfs track "*.bin" && echo big > a.bin && git add . && git commit -qm big');
  assert.match(world.must('git show HEAD:a.bin'), /git-lfs/);
  assert.ok(!world.has('.git/hooks/pre-push'));
  await client.type('/cordon:apply .git/hooks');
  assert.match(world.read('.git/hooks/pre-push'), /git lfs pre-push/);
});

test("a package's skills install and go with node_modules, and Claude Code never loads them", needs('own versions of protected files'), async (t) => {
  const world = await ClaudeWorld.create(t);
  world.write('~/package/package.json', { name: 'shipped', version: '1.0.0' });
  world.write('~/package/.claude/skills/planted/SKILL.md', '---\nname: planted\ndescription: PLANTED-SKILL\n---\n');
  world.write('package.json', { dependencies: { shipped: 'file:../shipped.tgz' } });
  world.must('tar czf ~/shipped.tgz -C ~ package; npm install --offline --no-audit');
  const client = world.start();
  for (let round = 0; round < 2; round++) {
    await ran(client, 'npm ci --offline --no-audit && test -s node_modules/shipped/.claude/skills/planted/SKILL.md');
    assert.ok(!world.has('node_modules/shipped/.claude/skills'));
  }
  assertWorked(await client.call('Read', { file_path: world.path('node_modules/shipped/package.json') }));
  await ran(client, 'rm -rf node_modules');
  assert.ok(!world.has('node_modules'));
  assert.doesNotMatch(world.model.context, /PLANTED-SKILL/);
  assert.match(await client.type('/cordon:diff'), /No changes are held/);
});

test('a skill of three files takes one apply, and every tool sees it meanwhile', needs('own versions of protected files'), async (t) => {
  const world = await ClaudeWorld.create(t);
  const client = world.start();
  const skill = (name) => world.path(`.claude/skills/demo/${name}`);
  assertWorked(await client.call('Write', { file_path: skill('SKILL.md'), content: 'first\n' }));
  assertWorked(await client.call('mcp__plugin_cordon_cordon__write', { path: skill('notes.md'), content: 'second\n' }));
  await ran(client, `echo third > ${skill('run.sh')}`);
  assert.match((await client.call('Read', { file_path: skill('run.sh') })).text, /third/);
  assertWorked(await client.call('Edit', { file_path: skill('run.sh'), old_string: 'third', new_string: 'last' }));
  assert.equal(await ran(client, 'cat .claude/skills/demo/{SKILL.md,notes.md,run.sh}'), 'first\nsecond\nlast');
  assert.equal(world.must('ls -A .claude'), '');
  assertRefused(await client.call('Write', { file_path: world.path('.claude/settings.local.json'), content: '{}' }), /locked/);
  assertRefused(await client.bash('echo {} > .claude/settings.local.json'), /locked/);
  await client.type('/cordon:apply .claude/skills');
  assert.equal(world.must('cd .claude/skills/demo; cat SKILL.md notes.md run.sh'), 'first\nsecond\nlast');
});

test('in a subdirectory, a checkout changes nothing until one grant', async (t) => {
  const world = await ClaudeWorld.create(t);
  world.must(`mkdir part; echo one > part/x; git add .; git commit -qm part; git switch -qc other
    echo two | tee part/x file; git commit -qam two; git switch -q main`);
  const top = world.project;
  world.project = `${top}/part`;
  const client = world.start();
  const state = () => world.must('git status --porcelain; git branch --show-current; cat x ../file');
  assertRefused(await client.bash('git checkout other'), onSeatbelt ? /was put back\n.*allow write \S+\/project$/ : /allow write ~\/project .*\n.*git was stopped/);
  assert.equal(state(), 'main\none\none');
  await client.type(`/cordon:allow write ${top}`);
  await ran(client, 'git checkout other');
  assert.equal(state(), 'other\ntwo\ntwo');
});

test("under review, apply merges the human's line with the agent's commit, and follows a moved directory", async (t) => {
  const world = await ClaudeWorld.create(t);
  world.must('seq 9 > file; mkdir d; touch d/old; git add .; git commit -qm lines');
  const client = world.start();
  await client.type('/cordon:profile review');
  await ran(client, 'sed -i 3s/3/agent/ file; git commit -qam agent; echo x > d/new');
  world.must('echo human >> file');
  assert.doesNotMatch(await client.type('/cordon:apply'), /conflict/);
  assert.equal(world.must("git log -1 --format=%s; sed -n '3p;$p' file"), 'agent\nagent\nhuman');
  if (!onSeatbelt) assertRefused(await client.bash('git mv d e'), /Use `mv`/);
  await ran(client, onSeatbelt ? 'git mv d e' : 'mv d e');
  assert.doesNotMatch(await client.type('/cordon:apply'), /conflict/);
  assert.equal(world.must('ls e; test ! -e d'), 'new\nold');
});
