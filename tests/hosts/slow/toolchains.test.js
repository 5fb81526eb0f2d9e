// Real tools under `default` with no grant. Each registry is a directory, served on loopback.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MAVEN_REPOSITORY, publishAnswerAsCrate, publishAnswerAsWheel, publishToNpm, serveRegistry, useMavenCompiler } from '../support/registry.js';
import { World } from '../support/world.js';

async function registryWorld(t, elsewhere) {
  const world = new World(t);
  await serveRegistry(world, elsewhere);
  /** Fails if the script does, if anything is refused, or if the real home changes. */
  world.work = async (script, session = 's') => {
    const home = () => world.must('cd; find . -type f ! -path "./project/*" ! -path "./.local/state/cordon/*" ! -path "./.local/state/cordon-caches/*" | sort | xargs cksum');
    const before = home();
    const { status, text } = await world.start(`exec cordon run --session ${session} -- bash -ec "$0"`, script);
    assert.equal(status, 0, text);
    assert.doesNotMatch(text, /^cordon: /m);
    assert.equal(home(), before);
    return text;
  };
  return world;
}

test('npm installs and tests, and its cache is warm in the next session', async (t) => {
  const world = await registryWorld(t);
  world.publish('package/package.json', { name: 'answer', version: '1.0.0', hasInstallScript: true, scripts: { postinstall: 'echo exports.n=42 > index.js' } });
  publishToNpm(world, `${world.outside}/package`);
  world.write('~/.npmrc', `registry=${world.url}/\n//other.test/:_authToken=TOKEN\nsave-exact=true\nupdate-notifier=false\n`);
  world.write('package.json', { scripts: { test: 'node -p "require(\'answer\').n"' } });
  assert.match(await world.work('npm install --no-audit answer; npm test; ! grep TOKEN ~/.npmrc'), /^42$/m);
  assert.match(world.read('package.json'), /"answer": ?"1\.0\.0"/);
  world.must('cordon session stop s; rm -r node_modules');
  assert.match(await world.work('npm ci --offline; npm test', 'next'), /^42$/m);
});

test('pip installs into a venv', async (t) => {
  const world = await registryWorld(t);
  publishAnswerAsWheel(world);
  world.write('~/.config/pip/pip.conf', `[global]\nindex-url = ${world.url.replace('//', '//me:TOKEN@')}/simple\n`);
  assert.match(await world.work('python3 -m venv .venv; .venv/bin/pip install answer; .venv/bin/python -c "import answer, multiprocessing as m; print(m.Pool(2).map(abs, [answer.n]))"'), /\[42\]/);
});

test('cargo fetches, builds and tests', async (t) => {
  const world = await registryWorld(t);
  publishAnswerAsCrate(world);
  world.write('~/.cargo/config.toml', `[source.crates-io]\nreplace-with = "mirror"\n[source.mirror]\nregistry = "sparse+${world.url}/"\n`);
  world.write('Cargo.toml', '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nanswer = "1"\n');
  world.write('src/lib.rs', '#[test] fn it() { assert_eq!(answer::N, 42); }');
  assert.match(await world.work('cargo test'), /1 passed/);
});

test('Maven fetches its plugins and compiles', async (t) => {
  const world = await registryWorld(t, MAVEN_REPOSITORY);
  // Java takes the home from the account, not from HOME.
  world.env.JAVA_TOOL_OPTIONS = `-Duser.home=${world.home}`;
  world.write('~/.m2/settings.xml', `<settings><servers><server><id>other</id><password>TOKEN</password></server></servers>
    <mirrors><mirror><id>mirror</id><mirrorOf>*</mirrorOf><url>${world.url}</url></mirror></mirrors></settings>`);
  assert.match(await world.work(`${useMavenCompiler(world)}; java -cp target/classes App; ! grep TOKEN ~/.m2/settings.xml`), /42\n/);
});

test('CMake builds, ctest passes, and gdb debugs', async (t) => {
  const world = await registryWorld(t);
  world.write('CMakeLists.txt', 'cmake_minimum_required(VERSION 3.20)\nproject(a C)\nadd_executable(a a.c)\nenable_testing()\nadd_test(a a)\n');
  world.write('a.c', 'int answer(int n) { return n - 42; }\nint main(void) { return answer(42); }\n');
  assert.match(await world.work('cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=Debug; cmake --build build; ctest --test-dir build'), /100% tests passed/);
  assert.match(await world.work("gdb -batch -ex 'break answer' -ex run -ex 'print n' -ex continue build/a"), /\$1 = 42[^]*exited normally/);
});

test('git clones, rebases, stashes, and adds a worktree and a submodule', async (t) => {
  const world = await registryWorld(t);
  world.must('git clone -q --bare . $OUTSIDE/r.git; git -C $OUTSIDE/r.git update-server-info');
  world.write('~/.npmrc', `registry=${world.url}/\n`);
  await world.work(`git clone -q ${world.url}/r.git copy; cd copy; git switch -qc side; echo s > s; git add s; git commit -qm side`);
  await world.work('cd copy; git switch -q main; echo two > file; git commit -qam second; git rebase -q main side; echo x > new; git stash -uq; git stash pop -q');
  await world.work(`git worktree add -q tree; git -C tree commit -q --allow-empty -m tree; git submodule -q add ${world.url}/r.git sub; git commit -qm sub`);
  await world.work('git -C sub commit -q --allow-empty -m inner; git submodule -q update --init');
  assert.equal(world.must('git -C copy log --format=%s; git log -1 --format=%s tree --; cat copy/new sub/file; git config submodule.sub.url'), `side\nsecond\nfirst\ntree\nx\none\n${world.url}/r.git`);
});
