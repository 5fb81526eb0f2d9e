// Real tools under `default` with no grant. Each registry is a directory, served on loopback.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { test } from 'node:test';
import { publishToNpm, serveRegistry } from '../support/registry.js';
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
  world.publish('w/answer.py', 'n = 42');
  world.publish('w/answer-1.dist-info/METADATA', 'Metadata-Version: 2.1\nName: answer\nVersion: 1\n');
  world.publish('w/answer-1.dist-info/WHEEL', 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n');
  world.publish('w/answer-1.dist-info/RECORD', '');
  world.must('cd $OUTSIDE/w; python3 -m zipfile -c ../answer-1-py3-none-any.whl *');
  world.publish('simple/answer/index.html', '<!doctype html><a href="/answer-1-py3-none-any.whl">answer</a>');
  world.write('~/.config/pip/pip.conf', `[global]\nindex-url = ${world.url.replace('//', '//me:TOKEN@')}/simple\n`);
  assert.match(await world.work('python3 -m venv .venv; .venv/bin/pip install answer; .venv/bin/python -c "import answer, multiprocessing as m; print(m.Pool(2).map(abs, [answer.n]))"'), /\[42\]/);
});

test('cargo fetches, builds and tests', async (t) => {
  const world = await registryWorld(t);
  world.publish('answer-1.0.0/Cargo.toml', '[package]\nname = "answer"\nversion = "1.0.0"\n');
  world.publish('answer-1.0.0/src/lib.rs', 'pub const N: i32 = 42;');
  world.must('cd $OUTSIDE; tar czf answer.crate answer-1.0.0');
  const cksum = createHash('sha256').update(fs.readFileSync(`${world.outside}/answer.crate`)).digest('hex');
  world.publish('config.json', { dl: `${world.url}/{crate}.crate` });
  world.publish('an/sw/answer', { name: 'answer', vers: '1.0.0', deps: [], features: {}, cksum });
  world.write('~/.cargo/config.toml', `[source.crates-io]\nreplace-with = "mirror"\n[source.mirror]\nregistry = "sparse+${world.url}/"\n`);
  world.write('Cargo.toml', '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nanswer = "1"\n');
  world.write('src/lib.rs', '#[test] fn it() { assert_eq!(answer::N, 42); }');
  assert.match(await world.work('cargo test'), /1 passed/);
});

test('Maven fetches its plugins and compiles', async (t) => {
  const repository = '/usr/share/maven-repo';
  const world = await registryWorld(t, repository);
  // Java takes the home from the account, not from HOME.
  world.env.JAVA_TOOL_OPTIONS = `-Duser.home=${world.home}`;
  const plugin = `${repository}/org/apache/maven/plugins/maven-compiler-plugin`;
  const version = fs.readdirSync(plugin).find((name) => fs.existsSync(`${plugin}/${name}/maven-compiler-plugin-${name}.jar`));
  // Debian's poms import this one, which is in a package that nothing else here needs.
  world.publish('org/junit/junit-bom/debian/junit-bom-debian.pom',
    '<project><modelVersion>4.0.0</modelVersion><groupId>org.junit</groupId><artifactId>junit-bom</artifactId><version>debian</version><packaging>pom</packaging></project>');
  world.write('~/.m2/settings.xml', `<settings><servers><server><id>other</id><password>TOKEN</password></server></servers>
    <mirrors><mirror><id>mirror</id><mirrorOf>*</mirrorOf><url>${world.url}</url></mirror></mirrors></settings>`);
  world.write('pom.xml', `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
    <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties></project>`);
  world.write('src/main/java/App.java', 'class App { public static void main(String[] a) { System.out.println(42); } }');
  assert.match(await world.work(`mvn -B -q org.apache.maven.plugins:maven-compiler-plugin:${version}:compile; java -cp target/classes App; ! grep TOKEN ~/.m2/settings.xml`), /42\n/);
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
