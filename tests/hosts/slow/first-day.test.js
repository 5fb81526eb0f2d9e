// A first day in the real Claude Code, on a project with hooks, a private registry, a database and signed commits.
// The human follows `cordon check`, and is not needed again.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { test } from 'node:test';
import { ClaudeWorld, assertWorked } from '../support/claude.js';
import { makeGpgKey } from '../support/gnupg.js';
import { servePrivateRegistry } from '../support/private-registry.js';
import { publishAnswerAsCrate, publishAnswerAsWheel, publishAnswerToNpm } from '../support/registry.js';
import { startSshAgent } from '../support/sshd.js';
import { World, eventually } from '../support/world.js';

/** The real PostgreSQL, which wants a password. It refuses to run as root, so root lends it another user. */
async function startDatabase(world) {
  const as = process.getuid() === 0 ? 'setpriv --reuid=65534 --regid=65534 --clear-groups' : '';
  const tools = world.must('ls -d /usr/lib/postgresql/*/bin | tail -1');
  const place = `${world.root}/database`;
  world.must(`chmod 755 ${world.root}; mkdir -m 777 ${place}; cd ${place}; echo DBPASSWORD > pw; ${as} ${tools}/initdb -N -U app -A scram-sha-256 --pwfile pw data >/dev/null`);
  const server = spawn('/bin/sh', ['-c', `exec ${as} ${tools}/postgres -F -D data -p 5439 -k ''`], { cwd: place, stdio: 'ignore' });
  world.afterwards(() => server.kill('SIGINT') && once(server, 'exit'));
  world.env.DATABASE_URL = 'postgresql://app:DBPASSWORD@localhost:5439/postgres';
  await eventually(() => world.sh('psql "$DATABASE_URL" -c "create table answers (n int)"').status === 0);
}

/** Each sets up the project and the user's tools. It returns the commands that install and test, and the file that the agent edits. */
const PROJECTS = {
  JavaScript(world) {
    publishAnswerToNpm(world);
    makeGpgKey(world);
    world.env.NPM_TOKEN = world.token;
    world.write('~/.npmrc', `registry=https://npm.example.test/\ncafile=${world.certificate}\nupdate-notifier=false\n`);
    world.write('.npmrc', `registry=${world.url}/\n//${world.host}/:_authToken=\${NPM_TOKEN}\n`);
    world.write('package.json', { name: 'app', scripts: { test: 'node test.js' } });
    world.write('test.js', 'child_process = require("child_process");\nchild_process.execFileSync("psql", [process.env.DATABASE_URL, "-c", `insert into answers values (${require("answer").n} + 0)`]);\n');
    world.write('.husky/pre-commit', 'echo ran >> .hook-ran\n');
    world.must(`node ${process.cwd()}/node_modules/husky/bin.js`);
    return { install: 'npm install --no-fund answer', check: 'npm test', file: 'test.js' };
  },
  async Python(world) {
    publishAnswerAsWheel(world);
    await startSshAgent(world);
    world.must('git config --global gpg.format ssh; git config --global user.signingkey ~/.ssh/id_ed25519.pub; git config --global commit.gpgsign true');
    world.env.SSL_CERT_FILE = world.certificate;
    world.write('~/.netrc', `machine a.test login me password ${world.token}\n`, 0o600);
    world.write('pyproject.toml', `[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\n[[tool.uv.index]]\nurl = "${world.url}/simple"\ndefault = true\n`);
    world.write('check.py', 'import answer, os, subprocess\nsubprocess.run(["psql", os.environ["DATABASE_URL"], "-c", f"insert into answers values ({answer.n} + 0)"], check=True)\n');
    world.write('.pre-commit-config.yaml', { repos: [{ repo: 'local', hooks: [{ id: 'note', name: 'note', entry: 'sh -c "echo ran >> .hook-ran"', language: 'system', always_run: true, pass_filenames: false }] }] });
    world.must('pre-commit install');
    return { install: 'uv add answer', check: 'uv run check.py', file: 'check.py' };
  },
  Rust(world) {
    publishAnswerAsCrate(world, { 'auth-required': true });
    makeGpgKey(world);
    world.write('~/.cargo/config.toml', `[registry]\nglobal-credential-providers = ["cargo:token"]\n[http]\ncainfo = "${world.certificate}"\n`);
    world.write('~/.cargo/credentials.toml', `[registries.corp]\ntoken = "${world.token}"\n`);
    world.write('.cargo/config.toml', `[registries.corp]\nindex = "sparse+${world.url}/"\n`);
    world.write('Cargo.toml', '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n');
    world.write('src/lib.rs', `#[test] fn stores() { let sql = format!("insert into answers values ({} + 0)", answer::N);
      assert!(std::process::Command::new("psql").args([&std::env::var("DATABASE_URL").unwrap(), "-c", &sql]).status().unwrap().success()); }\n`);
    world.write('.githooks/pre-commit', '#!/bin/sh\necho ran >> .hook-ran\n', 0o755);
    world.must('git config core.hooksPath .githooks');
    return { install: 'cargo add --registry corp answer', check: 'cargo test --lib', file: 'src/lib.rs' };
  },
};

for (const [language, prepare] of Object.entries(PROJECTS)) {
  test(`a first day on a ${language} project needs nothing after \`cordon check\``, async (t) => {
    const world = await ClaudeWorld.create(t);
    await servePrivateRegistry(world);
    await startDatabase(world);
    const { install, check, file } = await prepare(world);
    world.write('.gitignore', 'node_modules\n.venv\ntarget\n.hook-ran\n');
    world.write('~/.git-credentials', `https://me:${world.token}@${world.host}\n`);
    world.must(`git add -A; git commit -qm 'Set up'; rm .hook-ran; git init -q --bare $OUTSIDE/r.git; git remote add origin ${world.url}/r.git
      git config --global credential.helper store; git config --global http.sslCAInfo ${world.certificate}`);

    const before = world.sh('cordon check');
    assert.equal(before.status, 1, before.text);
    assert.ok(before.text.split('\n').length <= 24, before.text);
    t.diagnostic(before.text);
    world.must(`${/^Or (?:all|these) at once: (.*)/m.exec(before.text)[1]}; ${/only the project names +(.*)/.exec(before.text)?.[1] ?? ':'}; cordon profile +auto --save`);
    world.must('cordon check');

    const client = world.start();
    const steps = [
      ['Bash', { command: `git switch -c feature && ${install}` }], ['Bash', { command: check }], ['Read', { file_path: world.path(file) }],
      ['Edit', { file_path: world.path(file), old_string: ' + 0', new_string: ' + 1' }], ['Bash', { command: check }],
      ['Bash', { command: 'git add -A && git commit -m "Store the answer"' }], ['Bash', { command: 'git push -u origin feature' }],
    ];
    for (const [tool, input] of steps) {
      assertWorked(await client.call(tool, input));
      world.must('date >> notes.txt; git status --short');
    }
    assert.deepEqual(client.prompts, []);
    const told = client.messages.flatMap(({ stdout }) => /"systemMessage":"((?:[^"\\]|\\.)*)"/.exec(stdout ?? '')?.[1] ?? []);
    assert.deepEqual(told, ['cordon: on, with the profile default +auto. /cordon:help lists the commands']);
    assert.deepEqual(world.journal().filter(({ event }) => ['refusal', 'request', 'held'].includes(event)), []);

    assert.equal(world.must('psql -At "$DATABASE_URL" -c "select n from answers order by n"'), '42\n43');
    assert.equal(world.read('.hook-ran'), 'ran\n');
    assert.match(world.must('git -C $OUTSIDE/r.git cat-file commit feature'), /gpgsig -----BEGIN (PGP|SSH) SIGNATURE[^]*Store the answer/);
    assert.ok(!world.model.context.includes(world.token));
    const fetched = await World.prototype.start.call(world, 'git fetch origin && git status -sb');
    assert.match(fetched.text, /^## feature\.\.\.origin\/feature$/m);
  });
}
