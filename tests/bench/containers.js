// `docker run --rm` of a tiny image on the session's engine, beside the same podman outside.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { project, report, sh, timeInTurns } from './measure.js';

const outside = `${process.env.HOME}/podman`;
const cwd = project('containers', 'mkdir -p src image/bin; cp /bin/busybox image/bin/true; tar -C image -cf ../tiny.tar .');
fs.mkdirSync(outside);
// Like the session's, it has the user's ids, a network of its own, and no cgroup.
fs.writeFileSync(`${outside}/containers.conf`, `[containers]\ncgroups="disabled"\ncgroupns="host"\nkeyring=false\ndefault_ulimits=[]\ndefault_sysctls=[]\nlog_driver="k8s-file"
[engine]\ncgroup_manager="cgroupfs"\nevents_logger="file"\nruntime="crun"\n[network]\nnetwork_backend="netavark"\n`);
fs.writeFileSync(`${outside}/storage.conf`, `[storage]\ndriver="overlay"\ngraphroot="${outside}/store"\nrunroot="/run/containers/storage"\n`);
const serve = `for place in /run /var/lib /dev/shm /sys/fs/cgroup; do mount -t tmpfs none $place; done; ip link set lo up
  podman system service --time 0 unix://${outside}/api.sock & read -r _; kill $!; wait; podman rmi -af; umount ${outside}/store/overlay; rm -rf ${outside}/store`;
const peer = spawn('unshare', ['--map-root-user', '--map-auto', '--net', '--mount', 'sh', '-c', serve], {
  env: { ...process.env, PATH: `${process.env.PATH}:/usr/sbin`, CONTAINERS_CONF: `${outside}/containers.conf`, CONTAINERS_STORAGE_CONF: `${outside}/storage.conf` },
  stdio: ['pipe', 'ignore', 'ignore'],
});

const inside = 'cordon-hook exec --session containers -- docker';
const beside = `docker --host unix://${outside}/api.sock`;
try {
  sh('cordon run --session containers -- true; cordon profile --session containers +containers', cwd);
  sh(`timeout 20 sh -c 'until [ -S ${outside}/api.sock ]; do sleep 0.1; done'; for docker in '${inside}' '${beside}'; do $docker import - tiny < ../tiny.tar; done`, cwd);
  for (const [what, options] of [['', ''], [', with the project mounted', `-v ${cwd}:/app`]]) {
    const [ours, theirs] = timeInTurns([inside, beside].map((docker) => [`${docker} run --rm ${options} tiny /bin/true`, { cwd }]), { rounds: 8, runs: 5, warmup: 1 });
    report(`\`docker run --rm\` of a tiny image${what}`, ours, 'podman outside', theirs);
  }
} finally {
  sh('cordon session stop containers; cordon session prune --containers');
  peer.stdin.end();
  await once(peer, 'exit');
}
