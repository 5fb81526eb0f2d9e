// A package registry on loopback, which serves the files in a world's `outside`.

import { createHash } from 'node:crypto';
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import { serve } from './servers.js';

export const MAVEN_REPOSITORY = '/usr/share/maven-repo';

/** What the world lacks is looked for in `elsewhere`. */
export function answerFromFiles(world, elsewhere, { url }, response) {
  const name = decodeURIComponent(url.split('?')[0]).replace(/\/$/, '/index.html');
  const file = [world.outside, elsewhere ?? world.outside].map((top) => top + name).find((each) => fs.existsSync(each) && fs.statSync(each).isFile());
  response.writeHead(file ? 200 : 404, name.endsWith('.html') ? { 'content-type': 'text/html' } : {}).end(file && fs.readFileSync(file));
}

/** Gives the world `url` and `publish`. */
export async function serveRegistry(world, elsewhere) {
  const server = await serve(world, http.createServer((request, response) => answerFromFiles(world, elsewhere, request, response)));
  // Node 18 tries only the first address of localhost. A machine without IPv6 cannot listen there.
  const second = net.createServer((socket) => server.emit('connection', socket)).on('error', () => {}).listen(server.port, '::1');
  world.afterwards(() => void second.close());
  world.url = `http://localhost:${server.port}`;
  world.publish = (name, content) => world.write(`${world.outside}/${name}`, content);
}

export function publishToNpm(world, directory) {
  const manifest = JSON.parse(fs.readFileSync(`${directory}/package.json`));
  const { name, version } = manifest;
  world.must(`tar czf $OUTSIDE/${name}.tgz -C ${path.dirname(directory)} ${path.basename(directory)}`);
  const dist = { tarball: `${world.url}/${name}.tgz`, shasum: createHash('sha1').update(fs.readFileSync(`${world.outside}/${name}.tgz`)).digest('hex') };
  world.publish(name, { name, 'dist-tags': { latest: version }, versions: { [version]: { ...manifest, dist } } });
}

// Each of these publishes a package "answer", whose `n` is 42.

export function publishAnswerToNpm(world) {
  world.publish('package/package.json', { name: 'answer', version: '1.0.0' });
  world.publish('package/index.js', 'exports.n = 42');
  publishToNpm(world, `${world.outside}/package`);
}

export function publishAnswerAsWheel(world) {
  world.publish('w/answer.py', 'n = 42\ndef main(): print(n)');
  world.publish('w/answer-1.dist-info/METADATA', 'Metadata-Version: 2.1\nName: answer\nVersion: 1\n');
  world.publish('w/answer-1.dist-info/WHEEL', 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n');
  world.publish('w/answer-1.dist-info/entry_points.txt', '[console_scripts]\nanswer = answer:main\n');
  world.publish('w/answer-1.dist-info/RECORD', '');
  world.must('cd $OUTSIDE/w; python3 -m zipfile -c ../answer-1-py3-none-any.whl *');
  world.publish('simple/answer/index.html', '<!doctype html><a href="/answer-1-py3-none-any.whl">answer</a>');
}

export function publishAnswerAsCrate(world, settings = {}) {
  world.publish('answer-1.0.0/Cargo.toml', '[package]\nname = "answer"\nversion = "1.0.0"\n');
  world.publish('answer-1.0.0/src/lib.rs', 'pub const N: i32 = 42;');
  world.must('cd $OUTSIDE; tar czf answer.crate answer-1.0.0');
  const cksum = createHash('sha256').update(fs.readFileSync(`${world.outside}/answer.crate`)).digest('hex');
  world.publish('config.json', { dl: `${world.url}/{crate}.crate`, ...settings });
  world.publish('an/sw/answer', { name: 'answer', vers: '1.0.0', deps: [], features: {}, cksum });
}

/** Makes the project one whose App prints 42. Returns the command that compiles it, with a plugin from MAVEN_REPOSITORY. */
export function useMavenCompiler(world) {
  const plugin = `${MAVEN_REPOSITORY}/org/apache/maven/plugins/maven-compiler-plugin`;
  const version = fs.readdirSync(plugin).find((name) => fs.existsSync(`${plugin}/${name}/maven-compiler-plugin-${name}.jar`));
  // Debian's poms import this one, which is in a package that nothing else here needs.
  world.publish('org/junit/junit-bom/debian/junit-bom-debian.pom',
    '<project><modelVersion>4.0.0</modelVersion><groupId>org.junit</groupId><artifactId>junit-bom</artifactId><version>debian</version><packaging>pom</packaging></project>');
  world.write('pom.xml', `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
    <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties></project>`);
  world.write('src/main/java/App.java', 'class App { public static void main(String[] a) { System.out.println(42); } }');
  return `mvn -B -q org.apache.maven.plugins:maven-compiler-plugin:${version}:compile`;
}
