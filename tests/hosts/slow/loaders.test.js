// The real lefthook and mise, run by the human after the agent has written each file that they would load.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { World } from '../support/world.js';

/** The agent's file has no effect outside. The control: once the human lands it, it has. */
function assertHeld(world, { files, run }) {
  for (const [path, content] of Object.entries(files)) {
    world.env.CONTENT = content;
    world.must(`cordon run --session s -- bash -c 'mkdir -p $(dirname ${path}); printf %s "$CONTENT" > ${path}'`);
    assert.equal(world.sh(`${run(path)}; rm $OUTSIDE/ran`).status, 1, path);
    world.must(`cordon apply ${path}`);
    const control = world.sh(`${run(path)}; rm $OUTSIDE/ran`);
    assert.equal(control.status, 0, `${path}: ${control.text}`);
    world.must(`rm ${path}`);
  }
}

test('lefthook runs nothing that the agent has written', (t) => {
  const world = new World(t);
  const touch = `touch ${world.outside}/ran`;
  const settings = { 'pre-commit': { commands: { planted: { run: touch } } } };
  const formats = { yml: JSON.stringify(settings), yaml: JSON.stringify(settings), json: JSON.stringify(settings), jsonc: JSON.stringify(settings), toml: `[pre-commit.commands.planted]\nrun = "${touch}"\n` };
  const family = (names) => Object.fromEntries(names.flatMap((name) => Object.entries(formats).map(([ending, content]) => [`${name}.${ending}`, content])));
  const run = () => 'date +%N > file; git commit -qam x';
  world.write('lefthook.yml', 'pre-commit:\n  commands:\n    own:\n      run: "true"\n');
  world.must('lefthook install');
  assertHeld(world, { files: family(['lefthook-local', '.lefthook-local', '.config/lefthook-local']), run });
  world.must('rm lefthook.yml');
  assertHeld(world, { files: family(['lefthook', '.lefthook', '.config/lefthook']), run });
});

test('mise runs nothing that the agent has written, in any directory', (t) => {
  const world = new World(t);
  Object.assign(world.env, { MISE_TRUSTED_CONFIG_PATHS: world.project, MISE_ENV: 'dev', MISE_OFFLINE: '1' });
  world.must('mkdir -p a/b');
  const content = `[env]\nX = "{{ exec(command='touch ${world.outside}/ran') }}"\n`;
  const names = ['mise.toml', 'mise.local.toml', 'mise.dev.toml', 'mise.dev.local.toml', '.mise.toml', '.mise.local.toml', '.mise/config.toml', 'mise/config.toml',
    'mise/config.local.toml', '.config/mise.toml', '.config/mise/config.toml', '.config/mise/conf.d/a.toml', '.rtx.toml'];
  const files = Object.fromEntries(names.flatMap((name) => [[name, content], [`a/b/${name}`, content]]));
  assertHeld(world, { files, run: () => '(cd a/b; mise env)' });
});
