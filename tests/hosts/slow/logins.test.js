// Each package manager reads from a private registry after one grant. hosts/logins.test.js has npm and git.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { needs } from '../support/backend.js';
import { connect } from '../support/mcp.js';
import { assertOneGrant, servePrivateRegistry } from '../support/private-registry.js';
import { MAVEN_REPOSITORY, publishAnswerAsCrate, publishAnswerAsWheel, publishAnswerToNpm, useMavenCompiler } from '../support/registry.js';
import { World } from '../support/world.js';

const NODE = 'node -p "require(\'answer\').n"';
const PYTHON = '.venv/bin/python -c "import answer; print(answer.n)"';

function npmrc(world) {
  publishAnswerToNpm(world);
  world.write('package.json', { name: 'app', license: 'MIT' });
  world.write('~/.npmrc', `registry=${world.url}/\nalways-auth=true\ncafile=${world.certificate}\n//${world.host}/:_authToken=${world.token}\n`);
}

/** Java takes its home from the account, and a company's certificate from a store. */
function java(world) {
  world.must('keytool -importcert -noprompt -file ~/company.pem -keystore $OUTSIDE/trust.jks -storetype jks -storepass changeit 2>&1');
  Object.assign(world.env, { SSL_CERT_FILE: world.certificate, JAVA_TOOL_OPTIONS: `-Duser.home=${world.home} -Djavax.net.ssl.trustStore=${world.outside}/trust.jks` });
}

/** Each sets the world up, and returns a script that prints 42. */
const TOOLS = {
  pnpm(world) {
    npmrc(world);
    return `pnpm add --config.update-notifier=false --store-dir ~/.cache/pnpm answer && ${NODE}`;
  },
  'Yarn 1'(world) {
    npmrc(world);
    world.write('~/.yarnrc', `registry "${world.url}/"\ndisable-self-update-check true\n`);
    return `yarn1 add --cache-folder ~/.cache/yarn answer && ${NODE}`;
  },
  "Yarn 1, with a variable in the project's .npmrc"(world) {
    npmrc(world);
    world.must(`grep -v _authToken ~/.npmrc > ~/rest; mv ~/rest ~/.npmrc; echo '//${world.host}/:_authToken=\${NPM_TOKEN}' > .npmrc`);
    world.write('~/.yarnrc', `registry "${world.url}/"\ndisable-self-update-check true\n`);
    world.env.NPM_TOKEN = world.token;
    world.secret = `NPM_TOKEN@${world.host}`;
    return `yarn1 add --cache-folder ~/.cache/yarn answer && ${NODE}`;
  },
  'Yarn 4'(world) {
    publishAnswerToNpm(world);
    world.write('package.json', { name: 'app' });
    world.write('yarn.lock', '');
    world.env.NODE_EXTRA_CA_CERTS = world.certificate;
    world.write('~/.yarnrc.yml', `npmRegistryServer: "${world.url}"\nnpmAlwaysAuth: true\nnpmAuthToken: ${world.token}\nenableTelemetry: false\nnpmMinimalAgeGate: 0\nnodeLinker: node-modules\n`);
    return `yarn4 add answer && ${NODE}`;
  },
  pip(world) {
    publishAnswerAsWheel(world);
    world.write('~/.config/pip/pip.conf', `[global]\nindex-url = https://me:${world.token}@${world.host}/simple\ncert = ${world.certificate}\n`);
    world.must('python3 -m venv .venv');
    return `.venv/bin/pip install --disable-pip-version-check answer && ${PYTHON}`;
  },
  'uv, with ~/.netrc'(world) {
    publishAnswerAsWheel(world);
    world.env.SSL_CERT_FILE = world.certificate;
    world.write('~/.config/uv/uv.toml', `[[index]]\nurl = "${world.url}/simple"\ndefault = true\n`);
    world.write('~/.netrc', `machine a.test login me password ${world.token}\nmachine b.test\n  login OTHER-USER\n  password OTHER-PASSWORD\n`, 0o600);
    return `uv venv -q --allow-existing && uv pip install answer && ! grep -s OTHER ~/.netrc && ${PYTHON}`;
  },
  cargo(world) {
    publishAnswerAsCrate(world, { 'auth-required': true });
    world.write('~/.cargo/config.toml', `[registries.corp]\nindex = "sparse+${world.url}/"\n[registry]\nglobal-credential-providers = ["cargo:token"]\n[http]\ncainfo = "${world.certificate}"\n`);
    world.write('~/.cargo/credentials.toml', `[registry]\ntoken = "OTHER-TOKEN"\n[registries.corp]\ntoken = "Bearer ${world.token}"\n`);
    world.write('Cargo.toml', '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nanswer = { version = "1", registry = "corp" }\n');
    world.write('src/main.rs', 'fn main() { println!("{}", answer::N); }');
    return 'cargo run -q && ! grep -s OTHER ~/.cargo/credentials.toml';
  },
  Maven(world) {
    java(world);
    world.write('~/.m2/settings.xml', `<settings><servers><server><id>other</id><username>OTHER-USER</username></server>
      <server><password>${world.token}</password><username>me</username><id>corp</id></server></servers>
      <mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>${world.url}</url></mirror></mirrors></settings>`);
    return `${useMavenCompiler(world)} && java -cp target/classes App && ! grep OTHER ~/.m2/settings.xml`;
  },
  Gradle(world) {
    java(world);
    world.publish('a/answer/1/answer-1.pom', '<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>answer</artifactId><version>1</version></project>');
    world.publish('a/answer/1/answer-1.jar', '42');
    world.write('~/.gradle/gradle.properties', `corpUsername=me\ncorpPassword=${world.token}\n`);
    world.write('settings.gradle', '');
    world.write('build.gradle', `repositories { maven {\n name = "corp"\n url = "${world.url}"\n credentials(PasswordCredentials)\n} }
      configurations { needed }\ndependencies { needed "a:answer:1" }\ntasks.register("show") { doLast { println configurations.needed.singleFile.text } }`);
    world.secret = `corp@${world.host}`;
    return 'gradle -q --no-daemon show';
  },
};

for (const [tool, prepare] of Object.entries(TOOLS)) {
  test(`${tool} reads from a private registry after one grant`, tool.startsWith('Yarn') ? needs('way to show a copy at the real path of a file') : {}, async (t) => {
    const world = new World(t);
    await servePrivateRegistry(world, MAVEN_REPOSITORY);
    const script = prepare(world);
    const { run } = await connect(world);
    assert.match(await assertOneGrant(world, run, script, world.secret), /42$/m);
  });
}
