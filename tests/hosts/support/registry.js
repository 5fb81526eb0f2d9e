// A package registry on loopback, which serves the files in a world's `outside`.

import { createHash } from 'node:crypto';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { serve } from './servers.js';

/** Gives the world `url` and `publish`. What it lacks is looked for in `elsewhere`. */
export async function serveRegistry(world, elsewhere = '/nonexistent') {
  const server = await serve(world, http.createServer(({ url }, response) => {
    const name = decodeURIComponent(url.split('?')[0]).replace(/\/$/, '/index.html');
    const file = [world.outside + name, elsewhere + name].find((each) => fs.statSync(each, { throwIfNoEntry: false })?.isFile());
    response.writeHead(file ? 200 : 404, name.endsWith('.html') ? { 'content-type': 'text/html' } : {}).end(file && fs.readFileSync(file));
  }));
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
