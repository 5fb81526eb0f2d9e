// Ordinary set-ups: a tool behaves as outside, or Cordon names itself as the cause.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { needs, onSeatbelt } from './support/backend.js';
import { ClaudeWorld, assertRefused, assertWorked } from './support/claude.js';
import { connect } from './support/mcp.js';
import { World } from './support/world.js';

const inside = (world, script, options = '') => world.sh(`cordon run ${options} -- bash -c "$SCRIPT"`, { env: { ...world.env, SCRIPT: script } });

test('under strict, programs on the PATH and the files that git is set up with are there, and nothing else is', (t) => {
  const world = new World(t);
  world.write('~/tools/kit/bin/kit', '#!/bin/sh\ncat "$(dirname "$0")/../lib/answer"', 0o755);
  world.write('~/tools/kit/lib/answer', '42\n');
  world.write('~/tools/kit/notes', 'PRIVATE');
  world.env.PATH = `${world.home}/tools/kit/bin:${world.home}:${world.home}/.ssh:${world.env.PATH}`;
  world.write('~/.gitignore', '*.log\n');
  world.write('~/.gitconfig-work', '[core]\nexcludesfile = ~/.gitignore\nattributesfile = ~/.ssh/id_test\n');
  world.must("git config --global include.path '~/.gitconfig-work'; touch a.log b.txt");
  assert.equal(inside(world, 'kit; git add -A; cat ~/tools/kit/notes ~/.ssh/id_test 2>/dev/null', '--profile strict').out, '42\n');
  assert.equal(world.must('git diff --cached --name-only'), 'b.txt');

  world.write('~/.config/Code/bin/tool', 'TOOL');
  world.env.PATH += `:${world.home}/.config/Code/bin`;
  assert.equal(inside(world, 'cat ~/.config/Code/bin/tool').out, 'TOOL');
  world.must('cordon deny read ~/.config --save');
  assert.equal(inside(world, 'cat ~/.config/Code/bin/tool').out, '');
});

test('a user whom only a directory service knows has a name', needs('hidden socket of a directory service'), (t) => {
  const world = new World(t);
  world.write(`${world.outside}/run/userdb/remote.user`, { userName: 'remote', uid: 54321, gid: 54321, homeDirectory: world.home, shell: '/bin/sh' });
  world.write(`${world.outside}/run/userdb/remote.group`, { groupName: 'remote', gid: 54321 });
  world.write(`${world.outside}/nsswitch.conf`, 'passwd: files systemd\ngroup: files systemd\nhosts: files\n');
  const script = `ln -s remote.user $OUTSIDE/run/userdb/54321.user; ln -s remote.group $OUTSIDE/run/userdb/54321.group
    mount --bind $OUTSIDE/run /run; mount --bind $OUTSIDE/nsswitch.conf /etc/nsswitch.conf
    unshare --map-user=54321 --map-group=54321 sh -c 'id -un; cordon run -- sh -c "id -un; id -gn"'`;
  assert.equal(world.sh('unshare -rm sh -ec "$SCRIPT"', { env: { ...world.env, SCRIPT: script } }).text, 'remote\nremote\nremote');
});

test("a name that /etc/hosts gives to loopback leads to the session's own server", async (t) => {
  const world = new World(t);
  const { run } = await connect(world);
  await run('python3 -m http.server 8127 --bind 127.0.0.1 >/dev/null 2>&1 & sleep 1');
  assert.equal((await run('curl -sS --retry 5 --retry-connrefused http://app.test:8127/file')).output.trim(), 'one');
});

test('git status works with Git LFS in a read-only project', (t) => {
  const world = new World(t);
  world.must('git lfs install >/dev/null; git lfs track "*.bin" >/dev/null; echo large > a.bin; git add -A; git commit -qm lfs; echo other > a.bin');
  assert.deepEqual(inside(world, 'git status --short 2>/dev/null', '--profile readonly').out, ' M a.bin\n');
});

test('what a layer cannot do is explained with a grant that works', needs('layer over the home'), async (t) => {
  const world = new World(t);
  world.write('~/.kit/toolchains/doc/page', '');
  world.must('mkdir ~/.kit/tmp');
  const { run } = await connect(world);
  const rename = `python3 -c 'import os; os.rename("${world.home}/.kit/toolchains/doc", "${world.home}/.kit/tmp/old")'`;
  assert.match((await run(rename)).output, /cross-device[^]*\/cordon:allow write ~\/\.kit {2}/);
  world.must('cordon allow 1');
  assert.equal((await run(rename)).exit_status, 0);
  assert.equal(world.has('~/.kit/tmp/old/page'), true);

  if (process.getuid() !== 0) return t.skip('only root can give a directory to another group here');
  world.must('mkdir -p ~/.cache/shared; chgrp 4321 ~/.cache/shared');
  assert.match((await run('touch ~/.cache/shared/x')).output, /too large[^]*\/cordon:allow write ~\/\.cache\/shared {2}/);
  world.must('cordon allow 2');
  assert.equal((await run('touch ~/.cache/shared/x')).exit_status, 0);
});

test("a tool that the agent installs gets one notice, and is there in the project's next session", (t) => {
  const world = new World(t);
  world.write('~/.local/bin/own', '#!/bin/sh\necho OWN', 0o755);
  world.write('~/.local/bin/newer', 'old');
  world.env.PATH = `${world.home}/.local/bin:${world.env.PATH}`;
  const install = 'mkdir -p ~/.local/lib/kit; touch ~/.local/lib/kit/a; sleep 0.5; printf "#!/bin/sh\\necho KIT" > ~/.local/bin/kit; chmod +x ~/.local/bin/kit';
  assert.equal(inside(world, `${install}; rm ~/.local/bin/{own,newer}; echo agent > ~/.local/bin/newer`, '--session a').text.match(/^cordon: /gm).length, 1);
  world.must('cordon session stop a; echo human > ~/.local/bin/newer; mkdir ~/other');
  assert.equal(world.sh('cd ~/other; cordon run -- kit').status, 127);
  assert.equal(inside(world, 'kit; own; cat ~/.local/bin/newer', '--session b').text, 'KIT\nOWN\nhuman');
  assert.equal(world.has('~/.local/bin/kit'), false);
  world.must('cordon session stop b');
  assert.equal(inside(world, 'kit', '--session c').text, 'KIT');
  world.must('cordon apply ~/.local/bin/kit --session c');
  assert.equal(world.must('kit'), 'KIT');
});

test("calls go on after the session's temp directory has been cleaned away", async (t) => {
  const world = new World(t);
  world.write('~/.npmrc', 'save-exact=true\nregistry=https://npm.example.test/\n//npm.example.test/:_authToken=TOKEN\n');
  const { run } = await connect(world);
  const script = 'touch $TMPDIR/x && grep -c . ~/.npmrc && git config a.b c && ! grep -s bench.test /etc/hosts /dev/null'.replace(onSeatbelt ? / && ! grep -s.*/ : /$/, '');
  const before = await run(script);
  assert.equal(before.exit_status, 0, before.output);
  const { temp } = JSON.parse(world.must('cat ~/.local/state/cordon/sessions/*/session.json'));
  fs.rmSync(temp, { recursive: true });
  assert.equal((await run(script)).text.replace(/^cordon: .*\n?/gm, ''), before.text.replace(/^cordon: .*\n?/gm, ''));
});

test('a project with 500 repositories runs calls, and their hooks stay as they are', (t) => {
  const world = new World(t);
  world.must('git init -q --template= r0; mkdir r0/.git/hooks; echo > r0/.git/hooks/pre-commit; for i in $(seq 500); do cp -R r0 r$i; done');
  const plant = () => inside(world, 'echo RAN; echo planted > r499/.git/hooks/pre-commit').text;
  if (onSeatbelt) {
    assert.match(plant(), /^cordon: .*guards \d+ separate paths and the limit is 2000\. Most are under ~\/project/);
    world.must('rm -r r[1-3]??');
  }
  assert.match(plant(), /^RAN/);
  assert.equal(world.read('r499/.git/hooks/pre-commit'), '\n');
});

test("both sides are told where a file in /tmp is, and how to get it", needs('/tmp of its own'), async (t) => {
  const world = await ClaudeWorld.create(t);
  const shared = fs.mkdtempSync('/tmp/cordon-test-');
  world.afterwards(() => fs.rmSync(shared, { recursive: true }));
  fs.writeFileSync(`${shared}/crash.log`, 'CRASH');
  const client = world.start();
  assertWorked(await client.call('Write', { file_path: `${shared}/report.md`, content: 'REPORT' }));
  const [, command] = /(\/cordon:exec cp \S+ \S+report\.md)/.exec(JSON.stringify(client.messages));
  assert.ok(world.model.context.includes(command));
  await client.type(command);
  assert.equal(world.read(`${shared}/report.md`), 'REPORT');
  assertRefused(await client.call('Read', { file_path: `${shared}/crash.log` }), /own temp directories[^]*allow read/);
  await client.type('/cordon:allow 1');
  assert.match((await client.call('Read', { file_path: `${shared}/crash.log` })).text, /CRASH/);
});

test('all of Claude Code inside is pointed to its profile, and can resume with it', needs('layer over the home'), async (t) => {
  const world = await ClaudeWorld.create(t, { detached: true });
  world.write('~/.config/cordon/profiles/mine.json', { extends: ['claude-code'], network: { allow: [world.model.url] } });
  const shell = (script) => World.prototype.start.call(world, script);
  assert.match((await shell('cordon run -- claude --version')).text, /cordon run --profile claude-code -- claude/);
  const id = JSON.parse((await shell('cordon run --profile mine -- claude -p --output-format json hello 2>/dev/null')).text).session_id;
  const resumed = await shell(`cordon run --profile mine -- claude -p --resume ${id} again`);
  assert.equal(resumed.status, 0, resumed.text);
});
