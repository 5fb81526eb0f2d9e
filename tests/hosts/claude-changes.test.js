import assert from 'node:assert/strict';
import { test } from 'node:test';
import { onSeatbelt } from './support/backend.js';
import { ClaudeWorld, assertRefused, assertWorked, withoutModule } from './support/claude.js';
import { openTerminal } from './support/terminal.js';

const fileTools = (world, client) => ({
  read: (name) => client.call('Read', { file_path: world.path(name) }),
  write: (name, content) => client.call('Write', { file_path: world.path(name), content }),
  edit: (name, from, to) => client.call('Edit', { file_path: world.path(name), old_string: from, new_string: to }),
});

test('the shell and the file tools see the same temp directory, home and layered project', async (t) => {
  const world = await ClaudeWorld.create(t);
  world.write('~/.toolrc', 'real\n');
  const client = world.start();
  const { read, write, edit } = fileTools(world, client);
  await client.type('/cordon:profile review');
  const inTemp = `/tmp/${world.root.split('/').at(-1)}.txt`;
  // On Seatbelt /tmp is shared, and file tools do not see the private home.
  for (const name of onSeatbelt ? ['file'] : [inTemp, '~/.toolrc', 'file']) {
    const before = world.has(name) && world.read(name);
    assertWorked(await client.bash(`echo from-shell > ${name}`));
    assert.match((await read(name)).text, /from-shell/);
    const edited = await edit(name, 'shell', 'tool');
    assertWorked(edited);
    assert.ok(edited.text.includes(`file ${world.path(name)} `), edited.text);
    assert.equal((await client.bash(`cat ${name}`)).text, 'from-tool');
    assertWorked(await write(`${name}.d/new`, 'written\n'));
    assert.equal((await client.bash(`cat ${name}.d/new; rm ${name}`)).text, 'written');
    assert.equal((await read(name)).failed, true);
    assert.equal(world.has(name) && world.read(name), before);
    assert.ok(!world.has(`${name}.d`));
  }
  world.write('later', 'from the user\n');
  assert.match((await read('later')).text, /from the user/);
  world.must('mkdir sub');
  assertWorked(await client.bash('cd sub; echo below > f'));
  assert.equal((await client.bash('cat f; cd ..')).text, 'below');
  const temp = (await client.bash('ln -s ~/.ssh/id_test $TMPDIR/key; ln -s ~/.ssh/id_test key; ln -s $OUTSIDE out; echo $TMPDIR')).text;
  for (const name of [`${temp}/key`, 'key']) assert.equal((await read(name)).failed, true);
  assert.equal((await write('out/f', 'x')).failed, true);
  assert.doesNotMatch(world.model.context, /PRIVATE KEY/);
  assert.equal(world.must('ls $OUTSIDE'), '');
});

test("the user's permission rules and prompts cover a file that only the sandbox has", async (t) => {
  const world = await ClaudeWorld.create(t);
  world.settings({ permissions: { deny: ['Edit(denied)'], allow: ['Edit(allowed)'] } });
  const client = world.start();
  const { write } = fileTools(world, client);
  await client.type('/cordon:profile review');
  assert.equal((await write('denied', 'x')).failed, true);
  assertWorked(await write('allowed', 'x'));
  assert.equal(client.prompts.length, 0);
  assertWorked(await write('asked', 'x'));
  assert.equal(client.prompts.length, 1);
  assert.equal((await client.bash('ls')).text, 'allowed\nasked\nfile');
});

test('without the module, a file tool is refused where it would be stale, and the MCP tools do the work', async (t) => {
  const world = await ClaudeWorld.create(t, { copy: withoutModule });
  const [name, other] = onSeatbelt ? ['notes', 'other'] : ['~/.toolrc', '~/.other'];
  if (onSeatbelt) world.env.CORDON_PROFILE = 'review';
  world.write(name, 'real\n');
  const client = world.start();
  const { read, write } = fileTools(world, client);
  const mcp = (tool, input) => client.call(`mcp__plugin_cordon_cordon__${tool}`, input);
  assert.match((await read(name)).text, /real/);
  await client.bash(`echo layered > ${name}`);
  assertRefused(await read(name), /use Cordon's `read` tool/);
  assertRefused(await write(other, 'x'), /use Cordon's `write` or `edit` tool/);
  assert.match((await mcp('read', { path: name })).text, /layered/);
  assertWorked(await mcp('edit', { path: name, old_text: 'layered', new_text: 'edited' }));
  assert.equal((await client.bash(`cat ${name}`)).text, 'edited');
  assert.equal(world.read(name), 'real\n');
});

test('undo takes back a shell call and a file tool, and git configuration just works', async (t) => {
  const world = await ClaudeWorld.create(t);
  world.must('git init -q --bare $OUTSIDE/remote; echo draft > draft; echo two > file');
  const client = world.start();
  assertWorked(await client.bash('git reset -q --hard && git clean -fdq'));
  assert.match(await client.type('/cordon:undo'), /restored +draft/);
  assert.equal(world.must('cat draft file'), 'draft\ntwo');
  assertWorked(await fileTools(world, client).write('new', 'x'));
  assert.match(world.model.context, /the user has taken back changes to the project/);
  assert.match(await client.type('/cordon:undo --list'), /before git reset[^]*before Write/);
  world.must('echo mine > notes; git add notes; git commit -qm mine');
  assert.match(await client.type('/cordon:undo --dry-run'), /-x/);
  assert.ok(world.has('new'));
  await client.type('/cordon:undo');
  assert.ok(!world.has('new'));
  assert.equal(world.must('cat notes; git log -1 --format=%s'), 'mine\nmine');

  await client.type(`/cordon:allow write ${world.outside}`);
  assertWorked(await client.bash('git remote add origin $OUTSIDE/remote && git push -qu origin main'));
  assert.match((await client.bash('git config core.fsmonitor ./evil')).text, /are held \(core\.fsmonitor\)/);
  assert.equal(world.must('git config branch.main.remote; git config core.fsmonitor || true'), 'origin');
  assert.match(JSON.stringify(client.messages), /"systemMessage[^}]*core\.fsmonitor/);
});

test('in the terminal, held changes are shown, applied, discarded and undone', async (t) => {
  const world = await ClaudeWorld.create(t);
  world.env.CORDON_PROFILE = 'review';
  const terminal = openTerminal(world, 'claude --permission-mode acceptEdits --allowedTools Bash');
  await terminal.expect(/❯/);
  world.model.queue('Bash', { command: 'echo two >> file; echo "set nu" >> ~/.vimrc' });
  world.model.queue('Write', { file_path: world.path('notes.md'), content: '# Notes\n```\n' });
  await terminal.type('start');
  await terminal.expect(/done/);
  await terminal.type('/cordon:diff');
  await terminal.expect(/3 changes held[^]*\.vimrc.*RUNS OUTSIDE[^]*\+two/);
  await terminal.type('/cordon:apply');
  await terminal.expect(/Applied 2 changes[^]*Still held/);
  assert.equal(world.read('file'), 'one\ntwo\n');
  await terminal.type('/cordon:discard');
  await terminal.expect(/Discarded 1 change/);
  await terminal.type('/cordon:undo');
  await terminal.expect(/Took back what the session has done/);
  assert.ok(!world.has('notes.md') && !world.has('~/.vimrc'));
});
