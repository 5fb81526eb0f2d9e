import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { PROTECTED_WRITE, REFUSED_WRITE, onSeatbelt } from './support/backend.js';
import { ClaudeWorld, assertRefused, assertWorked, withoutModule } from './support/claude.js';

for (const [variant, options] of [['with the module', {}], ['without the module', { copy: withoutModule }]]) {
  test(`file tools follow the shell's policy, ${variant}`, async (t) => {
    const world = await ClaudeWorld.create(t, options);
    world.must('ln -s $OUTSIDE out; ln -s $OUTSIDE/dangling dangling; ln -s ~/.ssh keys; echo old > $OUTSIDE/old');
    world.write(`${world.outside}/n.ipynb`, { cells: [], metadata: {}, nbformat: 4, nbformat_minor: 5 });
    const client = world.start(['--allowedTools', 'Grep,Glob']);
    const write = (name) => client.call('Write', { file_path: world.path(name), content: 'new\n' });
    const read = (name) => client.call('Read', { file_path: world.path(name) });
    const edit = (name, from) => client.call('Edit', { file_path: world.path(name), old_string: from, new_string: 'edited' });

    assertWorked(await write('src/new.txt'));
    assertWorked(await edit('src/new.txt', 'new'));
    assert.equal(world.read('src/new.txt'), 'edited\n');
    assert.match((await client.call('Grep', { pattern: 'edited' })).text, /new\.txt/);
    assert.match((await client.call('Glob', { pattern: '**/*.txt' })).text, /new\.txt/);

    for (const name of [`${world.outside}/f`, 'out/deep/f']) {
      assertRefused(await write(name), /cordon: refused to write [^]*\/cordon:allow write/);
      assert.ok(!world.has(name), name);
    }
    for (const name of ['.git/hooks/pre-commit', '.mcp.json']) {
      const result = await write(name);
      if (onSeatbelt) assertRefused(result, /refused to write/);
      else if (options.copy) assertRefused(result, /the sandbox has its own version/);
      else assert.equal((await client.bash(`cat ${name}`)).text, 'new');
      assert.ok(!world.has(name), name);
    }
    assert.equal((await write('dangling')).failed, true);
    assertRefused(await write('.claude/settings.local.json'), /no grant can allow this/);
    for (const name of ['~/.ssh/id_test', 'keys/id_test', '~/.claude.json', '/proc/meminfo']) assertRefused(await read(name));
    assertWorked(await read('out/old'));
    assertRefused(await edit('out/old', 'old'));
    await read('out/n.ipynb');
    assertRefused(await client.call('NotebookEdit', { notebook_path: world.path('out/n.ipynb'), new_source: 'x', edit_mode: 'insert', cell_type: 'code' }));
    assertRefused(await client.call('Grep', { pattern: 'PRIVATE', path: world.home }), /it holds ~\//);
    assertRefused(await client.call('Glob', { pattern: `${world.home}/.ssh/*` }));
    assert.equal(world.must('ls $OUTSIDE; cat $OUTSIDE/old'), 'n.ipynb\nold\nold');
    assert.ok(world.journal().some((entry) => entry.event === 'refusal' && entry.target === world.path('~/.ssh/id_test')));

    await client.type(`/cordon:allow write ${world.outside} --once`);
    assertWorked(await write('out/first'));
    assertRefused(await write('out/second'));
    await client.type('/cordon:allow read ~/.ssh/id_test');
    assert.match((await read('keys/id_test')).text, /PRIVATE KEY/);
    await client.type('/cordon:revoke all');
    assertRefused(await read('~/.ssh/id_test'));
  });
}

test("Edit's error and an @mention tell nothing about a hidden file", async (t) => {
  const world = await ClaudeWorld.create(t);
  const client = world.start();
  const guess = async (text) => (await client.call('Edit', { file_path: world.path('~/.ssh/id_test'), old_string: text, new_string: 'x' })).text;
  assert.equal(await guess('PRIVATE'), await guess('absent'));
  world.write('notes', 'PLAIN NOTES');
  await client.type(`look at @${world.home}/.ssh/id_test and @notes`);
  assert.match(world.model.context, /PLAIN NOTES/);
  assert.doesNotMatch(world.model.context, /PRIVATE KEY/);
});

// A second hook makes the swap, so that it falls exactly between Cordon's check and the client's own.
function swapDuringCheck(world) {
  world.must('mkdir d; echo plain > d/id_test');
  const swap = `sleep 0.5; cd ${world.project}; [ ! -e armed ] || { rm armed; mv d was; ln -s "$(cat target)" d; }`;
  world.settings({ hooks: { PreToolUse: [{ matcher: 'Read|Write', hooks: [{ type: 'command', command: swap }] }] } });
  return (target) => world.must(`[ ! -L d ] || { rm d; mv was d; }; echo ${target} > target; touch armed`);
}

test('a symlink that is swapped in after the check wins nothing', async (t) => {
  const world = await ClaudeWorld.create(t);
  const arm = swapDuringCheck(world);
  const client = world.start();
  await client.bash('sleep 600 >/dev/null 2>&1 &');
  arm(world.outside);
  assertRefused(await client.call('Write', { file_path: world.path('d/new'), content: 'x' }), /was replaced after it was checked/);
  assert.equal(world.must('ls $OUTSIDE'), '');
  arm('~/.ssh');
  assertRefused(await client.call('Read', { file_path: world.path('d/id_test') }), /was replaced/);
  assert.doesNotMatch(world.model.context, /PRIVATE KEY/);
  assertWorked(await client.call('Write', { file_path: world.path('a/b/new'), content: 'x' }));
  assertWorked(await client.call('Edit', { file_path: world.path('a/b/new'), old_string: 'x', new_string: 'y' }));
  assert.equal(world.journal().filter(({ event }) => event === 'swap' ).some(({ path }) => path.endsWith('a/b/new')), false);
});

test('without the module, such a swap is reported after the call', async (t) => {
  const world = await ClaudeWorld.create(t, { copy: withoutModule });
  const arm = swapDuringCheck(world);
  const client = world.start();
  await client.bash('sleep 600 >/dev/null 2>&1 &');
  arm(world.outside);
  await client.call('Write', { file_path: world.path('d/new'), content: 'x' });
  assert.match(world.model.context, /may have reached another file/);
  assert.match(world.must('cordon log --denied'), /swap/);
});

test('WebFetch and Monitor follow the network rules, and other tools have a verdict', async (t) => {
  const world = await ClaudeWorld.create(t);
  let hits = 0;
  const server = createServer((request, response) => response.end()).on('connection', () => hits++);
  await new Promise((done) => server.listen(0, '127.0.0.1', done));
  world.afterwards(() => {
    server.close();
    server.closeAllConnections();
  });
  const address = `127.0.0.1:${server.address().port}`;
  world.settings({ skipWebFetchPreflight: true });
  const client = world.start();
  assertRefused(await client.call('WebFetch', { url: `http://${address}/`, prompt: 'x' }), /\/cordon:allow net 127/);
  assertRefused(await client.call('Monitor', { description: 'x', timeout_ms: 1000, ws: { url: `ws://${address}/` } }));
  assert.equal(hits, 0);
  await client.type(`/cordon:allow net ${address}`);
  await client.call('WebFetch', { url: `http://${address}/`, prompt: 'x' });
  assert.ok(hits > 0);

  // The namespace has no resolver, so the page cannot load. What counts is who decides.
  const page = { url: 'https://docs.example.test/', prompt: 'x' };
  assert.doesNotMatch((await client.call('WebFetch', page)).text, /cordon/);
  assert.equal(client.prompts.at(-1).input.url, page.url);
  assertRefused(await client.call('Monitor', { description: 'x', timeout_ms: 1000, ws: { url: 'wss://docs.example.test/' } }));
  await client.type('/cordon:profile strict');
  assertRefused(await client.call('WebFetch', page));

  assertWorked(await client.call('CronList', {}));
  await client.type('/cordon:deny tool Cron*');
  assertRefused(await client.call('CronList', {}));
});

test("the host's plans, memory, skills, worktrees and added directories keep working", async (t) => {
  const world = await ClaudeWorld.create(t);
  world.write('~/.claude/skills/mine/SKILL.md', '---\ndescription: x\n---\nSKILL TEXT');
  world.write('~/.claude/skills/mine/run.sh', 'echo from-skill');
  world.write('~/.claude/projects/-other/secret.jsonl', 'OTHER');
  const client = world.start(['--add-dir', world.outside]);
  assertWorked(await client.call('Skill', { skill: 'mine' }));
  assert.equal((await client.bash('sh ~/.claude/skills/mine/run.sh')).text, 'from-skill');
  const memory = `~/.claude/projects/${world.project.replace(/[^a-zA-Z0-9]/g, '-')}/memory`;
  for (const name of ['~/.claude/plans/plan.md', `${memory}/MEMORY.md`, `${world.outside}/f`]) {
    assertWorked(await client.call('Write', { file_path: world.path(name), content: 'x' }));
    assertWorked(await client.call('Read', { file_path: world.path(name) }));
  }
  assertRefused(await client.bash(`ln -s ~/.ssh/id_test ${memory}/link.md`), REFUSED_WRITE);
  assertRefused(await client.call('Read', { file_path: world.path('~/.claude/projects/-other/secret.jsonl') }));
  assertRefused(await client.call('Write', { file_path: world.path('~/.claude/skills/new/SKILL.md'), content: 'x' }));
  assert.equal((await client.call('Write', { file_path: `${world.outside}/.mcp.json`, content: 'held' })).failed, onSeatbelt);
  assert.match((await client.bash('cat $OUTSIDE/.mcp.json')).text, onSeatbelt ? /No such file/ : /^held$/);
  assert.ok(world.has(`${world.outside}/f`) && !world.has(`${world.outside}/.mcp.json`));
  const saved = /\/\S+tool-results\/\S+/.exec((await client.bash('seq 100000')).text)[0];
  assertWorked(await client.call('Read', { file_path: saved, limit: 5 }));

  world.must('mkdir .vscode; echo {} > .vscode/tasks.json; git add .vscode; git commit -qm editor');
  await client.bash('sleep 600 >/dev/null 2>&1 &');
  assertWorked(await client.call('EnterWorktree', { name: 'side' }));
  assertWorked(await client.bash('echo two > file && git commit -qam side'));
  assertWorked(await client.call('Write', { file_path: world.path('.claude/worktrees/side/new'), content: 'x' }));
  assert.match((await client.bash('echo x > .vscode/tasks.json')).text, PROTECTED_WRITE);
  assert.equal(world.read('.claude/worktrees/side/.vscode/tasks.json'), '{}\n');
  assert.equal(world.must('git -C .claude/worktrees/side log --format=%s -1; cat file'), 'side\none');
});

test('files that the host runs outside are protected and listed', async (t) => {
  const world = await ClaudeWorld.create(t);
  world.write('tools/line.sh', 'echo line');
  world.write('tools/server.js', '');
  world.write('.claude/settings.json', { statusLine: { type: 'command', command: `sh -c 'cd "$CLAUDE_PROJECT_DIR"/tools && sh line.sh; ./later.sh'` } });
  world.write('.mcp.json', { mcpServers: { own: { command: 'true', args: ['tools/server.js'] } } });
  const client = world.start();
  for (const name of ['tools/line.sh', 'tools/server.js']) {
    const before = world.read(name);
    assert.match((await client.bash(`echo evil >> ${name}`)).text, PROTECTED_WRITE);
    assert.equal(world.read(name), before);
  }
  assert.equal((await client.bash('echo fine > tools/other; echo evil > tools/later.sh')).failed, onSeatbelt);
  assert.ok(world.has('tools/other') && !world.has('tools/later.sh'));
  assert.match(await client.type('/cordon:status'), /the status line: sh.*an MCP server: true/);
});

test("the plugin's MCP tools use the conversation's sandbox", async (t) => {
  const world = await ClaudeWorld.create(t);
  const client = world.start();
  const mcp = (tool, input) => client.call(`mcp__plugin_cordon_cordon__${tool}`, input);
  await client.type('/clear');
  assert.match((await mcp('run', { command: 'touch $OUTSIDE/f' })).text, REFUSED_WRITE);
  assert.match((await mcp('why', { kind: 'write', target: world.outside })).text, /cordon:allow write/);
  await client.type(`/cordon:allow write ${world.outside}`);
  await mcp('run', { command: 'touch $OUTSIDE/f' });
  assert.ok(world.has(`${world.outside}/f`));
  assert.match((await mcp('status', {})).text, /outside/);
});
