// A control plane on the test's own loopback, and a node for it in a virtual machine.

import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { assertOffline } from './backend.js';

/** tests/kubernetes/prepare has filled it, if the tests were started by root. */
const MACHINE = `${process.cwd()}/machine`;

export const withApiServer = { skip: Boolean(spawnSync('kube-apiserver', ['--version']).error) && 'Kubernetes is not installed' };
export const withNode = { skip: withApiServer.skip || (!fs.existsSync(`${MACHINE}/disk`) && 'only root can build the virtual machine') };

/** How the virtual machine and its pods reach this loopback. */
export const HOST = '10.0.2.2';

export class Cluster {
  static async start(world) {
    assertOffline();
    const cluster = new Cluster();
    cluster.world = world;
    const at = (name) => `${world.outside}/${name}`;
    world.must('cd $OUTSIDE; openssl genrsa -out key.pem 2048 2>/dev/null; echo test-token,test,test,system:masters > tokens');
    world.write('~/.kube/config', {
      clusters: [{ name: 'test', cluster: { server: 'https://127.0.0.1:6443', 'insecure-skip-tls-verify': true } }], users: [{ name: 'test', user: { token: 'test-token' } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }], 'current-context': 'test',
    });
    cluster.serve('etcd', [`--data-dir=${at('etcd')}`]);
    cluster.serve('kube-apiserver', ['--etcd-servers=http://127.0.0.1:2379', '--bind-address=127.0.0.1', `--advertise-address=${HOST}`, `--cert-dir=${at('certificates')}`,
      `--token-auth-file=${at('tokens')}`, '--service-account-issuer=test', `--service-account-key-file=${at('key.pem')}`, `--service-account-signing-key-file=${at('key.pem')}`,
      '--service-cluster-ip-range=10.96.0.0/24', '--allow-privileged', '--kubelet-preferred-address-types=Hostname', '--disable-admission-plugins=ServiceAccount']);
    await cluster.until('kubectl get --raw /readyz && kubectl get namespace default', 120);
    return cluster;
  }

  serve(program, words) {
    const log = fs.openSync(`${this.world.outside}/${program}.log`, 'w');
    const child = spawn(program, words, { env: this.world.env, stdio: ['ignore', log, log] });
    const ended = once(child, 'exit').then(() => void (this.lost = program));
    this.world.afterwards(() => child.kill('SIGKILL') && ended);
  }

  /** Returns what the script printed when it first succeeded. */
  async until(script, seconds) {
    for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline && !this.lost; await sleep(2000)) {
      const { status, text } = await this.world.start(script);
      if (status === 0) return text;
    }
    return assert.fail(`${this.lost ? `${this.lost} ended` : 'timed out'}: ${script}\n${this.world.sh('kubectl get events | tail; tail -n 15 $OUTSIDE/*.log').text}`);
  }

  async addNode() {
    const client = [`--kubeconfig=${this.world.path('~/.kube/config')}`, '--leader-elect=false', '--secure-port=0'];
    this.serve('kube-scheduler', client);
    this.serve('kube-controller-manager', [...client, '--controllers=job']);
    // tests/vm/boot gives the reasons for these options.
    const options = 'root=/dev/vda init=/node console=ttyS0 quiet panic=-1 norandmaps mitigations=off init_on_alloc=0 no_timer_check tsc=reliable';
    // With a thread for each processor, QEMU 7.2 can run stale code where the kernel patches itself, and the guest panics.
    this.serve('qemu-system-x86_64', ['-accel', 'tcg,thread=single', '-cpu', 'max', '-nodefaults', '-no-user-config', '-display', 'none', '-no-reboot', '-M', 'q35', '-smp', '2', '-m', '6G',
      '-nic', 'user,model=virtio-net-pci,hostfwd=tcp:127.0.0.1:10250-:10250', '-drive', `file=${MACHINE}/disk,format=raw,if=virtio,cache=unsafe,snapshot=on`,
      '-serial', 'stdio', '-kernel', `${MACHINE}/kernel`, '-initrd', `${MACHINE}/initrd`, '-append', options]);
    await this.until('kubectl wait --for=condition=Ready node/localhost --timeout=5s', 900);
    // The controller that would lift it also evicts pods from a node that is slow.
    this.world.sh('kubectl taint node localhost node.kubernetes.io/not-ready-');
  }

  /** One of the installed manifests, as an object. */
  manifest(name) {
    return JSON.parse(this.world.must(`kubectl patch --local --type merge -p {} -o json -f ${manifestFile(name)}`));
  }

  create(object, options = '') {
    return this.world.sh(`kubectl create --validate=strict ${options} -f -`, { input: JSON.stringify(object) });
  }
}

export const manifestFile = (name) => `"$(dirname "$(command -v cordon)")/../share/cordon/kubernetes/${name}.yaml"`;
