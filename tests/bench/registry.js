// An npm registry of generated packages, on loopback. It is a process of its own, because the benchmark blocks while it
// times a command. It writes a project that depends on every package, and then prints its own address.
//
//   node registry.js PROJECT COUNT

import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';

const [project, count] = process.argv.slice(2);
const MODULES = 10;
const version = '1.0.0';

/**
 * The tarball of a package whose modules have about 2 kB each.
 * @param {string} name
 * @returns {Buffer}
 */
function pack(name) {
  const directory = fs.mkdtempSync(`${process.env.HOME}/.package-`);
  fs.mkdirSync(`${directory}/package/lib`, { recursive: true });
  fs.writeFileSync(`${directory}/package/package.json`, JSON.stringify({ name, version, main: 'lib/0.js' }));
  for (let module = 0; module < MODULES; module++) {
    const lines = Array.from({ length: 50 }, (_, line) => `exports.f${line} = () => '${name} ${module} ${line}';\n`);
    fs.writeFileSync(`${directory}/package/lib/${module}.js`, lines.join(''));
  }
  const tarball = execFileSync('tar', ['czf', '-', 'package'], { cwd: directory });
  fs.rmSync(directory, { recursive: true });
  return tarball;
}

const packages = Array.from({ length: Number(count) }, (_, index) => {
  const name = `package-${index}`;
  return { name, path: `/${name}/-/${name}-${version}.tgz`, tarball: pack(name) };
});
const tarballs = new Map(packages.map(({ path, tarball }) => [path, tarball]));

let downloads = 0;
const server = http.createServer(({ url = '' }, response) => {
  if (url === '/downloads') return response.end(String(downloads));
  const tarball = tarballs.get(url);
  if (tarball) downloads++;
  return response.writeHead(tarball ? 200 : 404).end(tarball);
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const address = `http://localhost:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`;

const manifest = { name: 'project', dependencies: Object.fromEntries(packages.map(({ name }) => [name, version])) };
const locked = packages.map(({ name, path, tarball }) => [
  `node_modules/${name}`,
  { version, resolved: address + path, integrity: `sha512-${createHash('sha512').update(tarball).digest('base64')}` },
]);
fs.writeFileSync(`${project}/package.json`, JSON.stringify(manifest));
fs.writeFileSync(`${project}/package-lock.json`, JSON.stringify({ lockfileVersion: 3, packages: { '': manifest, ...Object.fromEntries(locked) } }));
console.log(address);
