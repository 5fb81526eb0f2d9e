// The machine's administrator, in the /etc that tests/support/own-etc gives to a test.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';

const SUDO = process.env.CORDON_TEST_SUDO ?? '';

/** The options of a test that changes /etc. Only root can give it one of its own. */
export const asAdmin = { skip: !fs.existsSync(SUDO) && 'the tests were not started by root' };

export const isRoot = process.getuid() === 0;

export class Admin {
  constructor(world) {
    this.world = world;
    // A session cannot be stopped cleanly under a broken ceiling, so this comes first.
    world.afterwards(() => this.must('rm -rf /etc/cordon /etc/claude-code /etc/codex'));
  }

  sh(script, input = '') {
    const env = { PATH: this.world.env.PATH, HOME: `${this.world.root}/admin` };
    const result = spawnSync(SUDO, ['--reuid=0', '--regid=0', '--clear-groups', 'sh', '-ec', script], { cwd: '/', env, input, encoding: 'utf8' });
    return { status: result.status, text: (result.stdout + result.stderr).trimEnd() };
  }

  must(script, input) {
    const { status, text } = this.sh(script, input);
    assert.equal(status, 0, `${script}: ${text}`);
    return text;
  }

  write(file, content) {
    this.must(`mkdir -p "$(dirname ${file})"; cat > ${file}`, typeof content === 'string' ? content : JSON.stringify(content));
  }

  ceiling(content, name = 'ceiling.json') {
    this.write(`/etc/cordon/${name}`, content);
  }
}
