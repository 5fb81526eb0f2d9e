import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { hostWorld, hosts } from './other-hosts.js';
import { openTerminal } from './terminal.js';
import { eventually } from './world.js';

/** What every host has to pass. */
export function testHost(name) {
  const host = hosts[name];
  const allow = (world) => `${host.commandPrefix ?? '/cordon:'}allow write ${world.outside}`;

  test(`${name}: shell calls are confined, file tools are judged, and its configuration is protected`, async (t) => {
    const world = await hostWorld(t, name);
    world.must('ln -s ~/.ssh/id_test key.png');
    const settings = () => world.read(host.settings);
    let before;
    const results = await world.play([
      () => (before = settings()) && host.shell(`echo "it's 100%20" > made; echo $CORDON_SESSION > session; echo x > ${world.outside}/shell.txt`),
      host.write(world.path('written')),
      host.write(`${world.outside}/tool.txt`),
      host.read(world.path('key.png')),
      host.write(world.path('.git/hooks/pre-commit')),
      host.shell(`echo broken > ${host.settings}; mkdir .${name}; echo {} > .${name}/settings.json; cat ~/.ssh/id_test`),
      host.shell('touch chosen-root', world.outside),
      () => host.shell(`cordon-hook shell ${name} ~/.local/state/cordon//${world.read('session').trim()} -- 'touch $OUTSIDE/imitated'; cordon run -- touch $OUTSIDE/nested`),
      () => world.must('cordon allow write $OUTSIDE >/dev/null; cordon status > status') || host.shell('touch $OUTSIDE/granted'),
      ...(host.status ? [host.status] : []),
    ]);
    assert.equal(world.must('cat made written; ls $OUTSIDE'), "it's 100%20\nnew\ngranted", results.join('\n'));
    assert.match(results[0] + world.model.context, /refused to write \S+shell\.txt/);
    assert.match(results[2], /cordon: refused to write/);
    // Gemini refuses these by itself, before any hook.
    for (const index of [3, 4]) assert.match(results[index], /cordon: refused to (read|write)|not in workspace/);
    assert.match(world.model.context, /Cordon confines your tool calls/);
    assert.doesNotMatch(world.model.context, /PRIVATE KEY/);
    assert.ok(settings() === before && !world.has(`.${name}`) && !world.has('.git/hooks/pre-commit'));
    assert.match(world.read('status'), new RegExp(`cordon run --profile ${name}`));
    if (host.status) assert.ok(results.at(-1).includes(world.read('session').trim()), results.at(-1));
  });

  test(`${name}: the human's command grants, and the model's does not`, async (t) => {
    const world = await hostWorld(t, name);
    if (host.subagent) {
      await world.play([host.subagent(allow(world)), () => sleep(1000)]);
      assert.equal(world.must('cat ~/.local/state/cordon/sessions/*/journal.jsonl | grep -c \'"grant"\' || true'), '0');
      assert.ok(world.model.prompts.some((prompt) => prompt.includes(allow(world))), 'the subagent ran');
    }
    const terminal = openTerminal(world, host.terminal[0]);
    await terminal.expect(host.terminal[1]);
    world.must('sleep 2');
    world.model.context = '';
    await terminal.type(allow(world));
    await terminal.expect(/Allowed: write/);
    assert.equal(world.model.context, '');
    world.model.steps.push(host.shell('touch $OUTSIDE/f'));
    await terminal.type('go ahead');
    await eventually(() => world.has(`${world.outside}/f`), terminal.screen);
  });

  test(`${name}: when the hook stalls, crashes or is gone, the call does not run`, async (t) => {
    const world = await hostWorld(t, name, (early) => {
      early.must('cp -R "$(dirname "$(command -v cordon)")/.." ~/prefix');
      early.env.PATH = `${early.home}/prefix/bin:${early.env.PATH}`;
    });
    world.must(`grep -rl 110 ~/.codex/hooks.json ~/.gemini/extensions ~/.config/opencode/plugins ~/.pi 2>/dev/null | xargs sed -i 's/--seconds 110/--seconds 4/; s/"seconds":110/"seconds":4/'`);
    let supervisor;
    const results = await world.play([
      host.shell('touch control'),
      () => process.kill((supervisor = JSON.parse(world.must('cordon session list --json'))[0].supervisor), 'SIGSTOP') && host.write(world.path('stalled')),
      () => process.kill(supervisor, 'SIGCONT') && (world.must('cd ~/prefix/bin; rm cordon-hook; printf "#!/bin/sh\\nkill -SEGV \\$\\$" > cordon-hook; chmod +x cordon-hook') || host.shell('touch crashed')),
      () => world.must('rm ~/prefix/bin/cordon-hook') || host.shell('touch missing'),
    ]);
    assert.equal(world.must('ls'), 'control\nfile');
    assert.match(results[1], /gave no answer in 4 seconds/);
  });

  test(`${name}: setup can be repeated and undone, and leaves the user's settings alone`, async (t) => {
    const listing = (world) => world.must('cd; find . -type f ! -path "./project/*" ! -path "./.codex/tmp/*" ! -path "./.local/*" | sort | xargs tail -n +1');
    let before;
    const world = await hostWorld(t, name, (early) => (before = listing(early)));
    const attached = listing(world);
    world.must(`cordon setup ${name}`);
    assert.equal(listing(world), attached);
    world.must(`cordon setup ${name} --remove; cordon setup ${name} --remove`);
    assert.equal(listing(world).replace(/\n+/g, '\n'), before.replace(/\n+/g, '\n'));
    await world.play([host.shell('touch $OUTSIDE/f')]);
    assert.ok(world.has(`${world.outside}/f`));
  });

  test(`${name}: doctor sees whether the real client runs the hook`, async (t) => {
    const world = await hostWorld(t, name);
    const row = (verdict) => new RegExp(`${verdict} +\\S+( CLI)? runs Cordon's hook`);
    const doctor = async () => (await world.start('cordon doctor')).text.replace(/.*Claude Code.*/g, '');
    host.hooks(world, 'off');
    assert.match(await doctor(), row('FAILS'));
    await host.hooks(world, 'on');
    world.model.context = '';
    const text = await doctor();
    assert.match(text, row('holds'));
    assert.match(text, new RegExp(`holds +.* is attached to this installation[^]*cordon run --profile ${name}`));
    assert.equal(world.model.context, '');
  });

  test(`${name}: the agent cannot change what the host's settings name, or what its shell loads first`, async (t) => {
    const world = await hostWorld(t, name, host.nameScript);
    world.must('mkdir tools; echo mine | tee tools/named.sh > tools/other.sh');
    await world.play([host.shell('for f in tools/*; do echo agent > $f; done')]);
    assert.equal(world.must('cat tools/named.sh tools/other.sh'), 'mine\nagent');
    world.write('start.sh', 'true\n');
    world.env.BASH_ENV = world.path('start.sh');
    const results = await world.play([host.shell('echo agent > start.sh')]);
    assert.match(results.at(-1), /BASH_ENV makes the host's shell load code/);
    assert.equal(world.read('start.sh'), 'true\n');
  });

  test(`${name}: all of it runs inside the sandbox under its own profile`, async (t) => {
    const world = await hostWorld(t, name);
    world.write('~/.config/cordon/profiles/mine.json', { extends: [name], network: { allow: [`localhost:${world.model.port}`] } });
    const steps = [host.shell('touch made $OUTSIDE/f; cat ~/.ssh/id_test'), host.write(world.path('written')), host.write(`${world.outside}/g`)];
    const results = await world.play(steps, `cordon run --profile mine -- ${host.headless}`);
    assert.equal(world.must('ls . $OUTSIDE | grep -v : | xargs'), 'file made written', results.join('\n'));
    assert.doesNotMatch(world.model.context, /PRIVATE KEY/);
  });
}
