// The set-ups of hosts/setups.test.js that need tools of their own.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { needs, onSeatbelt } from '../support/backend.js';
import { ClaudeWorld, assertRefused } from '../support/claude.js';
import { connect } from '../support/mcp.js';
import { publishAnswerAsWheel, serveRegistry } from '../support/registry.js';
import { World } from '../support/world.js';

test("fnm's Node runs, although its link lies in /run", needs('/run'), (t) => {
  const world = new World(t);
  world.write('~/.local/share/fnm/node-versions/v99.0.0/installation/bin/node', '#!/bin/sh\necho v99.0.0', 0o755);
  const script = `mount -t tmpfs none /run; mkdir -p /run/user/0; export XDG_RUNTIME_DIR=/run/user/0; echo PRIVATE > /run/user/0/other
    eval "$(fnm env --shell bash)"; fnm use 99 >/dev/null; command -v node | cut -c1-11
    for profile in default strict; do cordon run --profile $profile -- sh -c 'node; cat /run/user/0/other 2>/dev/null; true'; done`;
  assert.equal(world.sh('unshare -rm bash -ec "$SCRIPT"', { env: { ...world.env, SCRIPT: script } }).text, '/run/user/0\nv99.0.0\nv99.0.0');
});

test("the agent's sccache server does not serve the human's build", async (t) => {
  const world = new World(t);
  for (const directory of [world.project, world.outside]) world.write(`${directory}/x.c`, 'int x;');
  world.afterwards(() => world.sh('sccache --stop-server'));
  const { run, call } = await connect(world);
  await run('true');
  if (onSeatbelt) world.must('cordon allow net "localhost:*"; cordon deny net localhost:4226');
  const built = await run('sccache gcc -c x.c; sleep 1');
  assert.equal(world.has('x.o'), true, built.output);
  assert.deepEqual((await call('status', {})).ports, []);
  world.must('cd $OUTSIDE; sccache gcc -c x.c; test -e x.o');
});

test("what cargo and uv install gets one notice, and is there in the project's next session", async (t) => {
  const world = new World(t);
  await serveRegistry(world);
  publishAnswerAsWheel(world);
  world.write('Cargo.toml', '[package]\nname = "kit"\nversion = "0.1.0"\nedition = "2021"\n');
  world.write('src/main.rs', 'fn main() { println!("KIT"); }');
  Object.assign(world.env, { PATH: `${world.home}/.cargo/bin:${world.home}/.local/bin:${world.env.PATH}`, UV_DEFAULT_INDEX: `${world.url}/simple` });
  for (const install of ['cargo install -q --path .', 'uv tool install -q answer']) {
    const { status, text } = await world.start(`cordon run -- ${install}`);
    assert.equal(status, 0, text);
    assert.ok((text.match(/^cordon: /gm) ?? []).length <= 1, text);
  }
  assert.equal(world.must('cordon run -- sh -c "kit; answer; cargo install --list | head -1 | cut -c1-3"'), 'KIT\n42\nkit');
  assert.equal(world.sh('kit || answer').status, 127);
});

test('sudo and bwrap name the sandbox as their cause, with the way on', needs('sudo or bwrap of its own here'), async (t) => {
  const { run } = await connect(new World(t));
  assert.match((await run('bwrap --ro-bind / / true')).output, /cordon: a program cannot start a sandbox of its own[^]*\/cordon:exec/);
  assert.match((await run('sudo -n true')).output, /cordon: no command can gain privileges[^]*\/cordon:exec/);
  assert.doesNotMatch((await run('echo "how to use sudo: see the manual"')).output, /cordon:/);
});

test("with Claude Code's own sandbox on, a command says to switch that off", needs('bubblewrap'), async (t) => {
  const world = await ClaudeWorld.create(t);
  world.settings({ sandbox: { enabled: true, enableWeakerNestedSandbox: true } });
  assertRefused(await world.start().bash('touch made'), /cannot start inside Claude Code's own sandbox[^]*\/sandbox/);
  assert.equal(world.has('made'), false);
});
