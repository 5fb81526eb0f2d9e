import assert from 'node:assert/strict';
import net from 'node:net';
import { test } from 'node:test';
import { needs, refusalOfHost } from './support/backend.js';
import { connect } from './support/mcp.js';
import { echoServer, serve } from './support/servers.js';
import { World } from './support/world.js';

const numberIn = (text) => /cordon:allow (\d+)/.exec(text)?.[1] ?? assert.fail(text);

async function hinderedWorld(t) {
  const world = new World(t);
  world.must('mkdir $OUTSIDE/{a,b,c,"d e"} ~/docs; touch $OUTSIDE/a/old $OUTSIDE/b/old; echo x > ~/.netrc');
  world.write('~/.config/cordon/profiles/default.json', { files: { protect: ['.git/hooks'] } });
  await serve(world, net.createServer((socket) => socket.end('hello')), `${world.outside}/s`);
  const service = await serve(world, echoServer());
  const commands = [
    ['echo x > $OUTSIDE/new', /write \S+outside\/new --file/],
    [`cd ${world.outside}/c && touch f.txt`, /write \S+outside\/c\/f\.txt /],
    ['touch "$OUTSIDE/d e/f.txt"', /write '\S+outside\/d e\/f\.txt'/],
    ['rm $OUTSIDE/a/old', /write \S+outside\/a /],
    ['sed -i s/a/b/ $OUTSIDE/b/old', /write \S+outside\/b /],
    ['mkdir -p $OUTSIDE/v1.0/deep', /write \S+outside\/v1\.0\/ /],
    ['python3 -c "open(\'../docs/p.txt\', \'w\')"', /write ~\/docs\/p\.txt/],
    ['node -e "require(\'fs\').writeFileSync(\'../docs/n.txt\', \'\')"', /write ~\/docs\/n\.txt/],
    ['zsh -c "echo x > .git/hooks/pre-commit"', /write ~\/project\/\.git\/hooks\/pre-commit --file/],
    ['cat ~/.ssh/id_test', /read ~\/\.ssh\/id_test/],
    ['cat ~/.netrc', /read ~\/\.netrc/],
    ['python3 -c "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])" ' + `${world.outside}/s`, /socket \S+outside\/s/],
    [`node -e "require('net').connect(${service.port}, '127.0.0.1').end()"`, /net localhost:\d+/],
  ];
  return { world, commands, ...(await connect(world)) };
}

test('a refusal comes with the narrowest grant, and its number makes the command work', async (t) => {
  const { world, commands, run } = await hinderedWorld(t);
  for (const [command, grant] of commands) {
    const { output } = await run(command);
    assert.match(output, new RegExp(`cordon: refused to .* \\(.+\\)\n.*/cordon:allow ${grant.source}`), `${command}: ${output}`);
    world.must(`cordon allow ${numberIn(output)}`);
    assert.equal((await run(command)).text, `${/^cat/.test(command) ? world.sh(command).out : ''}[exit status 0]`, command);
  }
});

test('learn gives a profile under which the same work passes, and marks the risky lines', async (t) => {
  const { world, commands, run } = await hinderedWorld(t);
  for (const [command] of commands) await run(command);
  const profile = world.must('cordon learn | tee $OUTSIDE/../learned.json');
  assert.match(profile, /id_test", +\/\/ RISKY: it is hidden/);
  assert.match(profile, /hooks", +\/\/ RISKY: it is protected/);
  assert.match(profile, /"~\/docs",\n/);
  assert.doesNotMatch(profile, /outside\/a/);
  world.must('mkdir -p ~/.config/cordon/profiles; cp $OUTSIDE/../learned.json ~/.config/cordon/profiles/; cordon profile learned');
  for (const [command] of commands) assert.equal((await run(command)).exit_status, 0, command);
  assert.match(world.must('cordon learn'), /Nothing was refused/);
});

test('an ordinary failure is not blamed on the sandbox', async (t) => {
  const world = new World(t);
  const { run } = await connect(world);
  world.must('echo x > $OUTSIDE/text; mkdir -m 555 $OUTSIDE/shut');
  const commands = ['cat missing', 'cat ~/.ssh/absent', 'ls $OUTSIDE/absent /tmp/absent', '$OUTSIDE/text', 'touch $OUTSIDE/absent/f',
    'chmod 0 file; cat file', 'curl -sS localhost:9', 'echo "x: file: Read-only file system"; false'];
  if (process.getuid() !== 0) commands.push('touch /etc/f', 'cat /etc/shadow', 'touch $OUTSIDE/shut/f');
  for (const command of commands) {
    const { output, exit_status } = await run(command);
    assert.notEqual(exit_status, 0, command);
    assert.doesNotMatch(output, /refused to/, command);
  }
});

test('a number pins its path, and what the agent chose is shown inert', async (t) => {
  const world = new World(t);
  const { run } = await connect(world);
  assert.match((await run('curl -s http://swallowed.test 2>/dev/null; true')).output, refusalOfHost('swallowed.test'));
  assert.match((await run('touch "$OUTSIDE/a --save"')).output, /allow write '\S+a --save'/);
  world.must('mkdir $OUTSIDE/d');
  const number = numberIn((await run('touch $OUTSIDE/d/id_test')).output);
  world.must('rmdir $OUTSIDE/d; ln -s ~/.ssh $OUTSIDE/d');
  assert.match(world.sh(`cordon allow ${number}`).text, /nothing was granted: a symlink/);
  assert.match(world.sh('cordon allow 99').text, /there is no refusal or request 99/);
  assert.deepEqual(JSON.parse(world.must('cordon status --json')).grants, []);
});

test('running into a limit is explained', needs("limit on a session's memory or processes"), async (t) => {
  const world = new World(t);
  world.write('~/.config/cordon/profiles/default.json', { extends: ['default'], limits: { memory_mb: 100, processes: 15 } });
  const { run } = await connect(world);
  assert.match((await run('python3 -c \'b"x" * (300 << 20)\'')).output, /refused to use more than 100 MiB of memory \(limits\.memory_mb\)/);
  assert.match((await run('sh -c "for i in $(seq -s " " 30); do sleep 2 & done; wait"')).output, /refused to use more than 15 processes/);
});
