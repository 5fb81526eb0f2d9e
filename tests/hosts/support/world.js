import assert from 'node:assert/strict';
import { execFile, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export async function eventually(condition, describe = () => String(condition)) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await sleep(50)) {
    if (await condition()) return;
  }
  assert.fail(`timed out: ${describe()}`);
}

/** A throw-away home with a key in it, a git project in the home, and a directory outside both. */
export class World {
  #cleanups = [];

  constructor(t, { project = 'project' } = {}) {
    assert.ok(process.env.CORDON_TEST_SCRATCH, 'run these tests through tests/run');
    this.root = fs.realpathSync(fs.mkdtempSync(`${process.env.CORDON_TEST_SCRATCH}/h`));
    this.home = `${this.root}/home`;
    this.project = path.resolve(this.home, project);
    this.outside = `${this.root}/outside`;
    this.env = { HOME: this.home, OUTSIDE: this.outside, PATH: process.env.CORDON_TEST_PATH, LANG: 'C.UTF-8', SHELL: '/bin/bash' };
    for (const directory of [this.project, this.outside]) fs.mkdirSync(directory, { recursive: true });
    this.write('~/.ssh/id_test', 'PRIVATE KEY\n');
    this.write('~/.npmrc', 'registry=https://npm.example.test/\n');
    this.write('~/.gitconfig', '[user]\nname = Test\nemail = test@example.test\n');
    this.must('git init -q -b main; echo one > file; git add file; git commit -qm first');
    t.after(async () => {
      // A server that stayed open would keep the run from ending.
      const failures = [];
      for (const cleanup of this.#cleanups.reverse()) await Promise.resolve().then(cleanup).catch((error) => failures.push(error));
      this.sh('for s in ~/.local/state/cordon/sessions/*; do cordon session stop "${s##*/}"; done', { cwd: this.root });
      fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
      if (failures.length > 0) throw failures[0];
    });
  }

  afterwards(cleanup) {
    this.#cleanups.push(cleanup);
  }

  path(name) {
    return path.resolve(this.project, name.replace(/^~/, this.home));
  }

  write(name, content, mode) {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), typeof content === 'string' ? content : JSON.stringify(content), { mode });
  }

  read(name) {
    return fs.readFileSync(this.path(name), 'utf8');
  }

  has(name) {
    return fs.existsSync(this.path(name));
  }

  /** A plain shell in the project. */
  sh(script, options = {}) {
    const result = spawnSync('/bin/bash', ['-c', script], { cwd: this.project, env: this.env, encoding: 'utf8', input: '', ...options });
    return { status: result.status, out: result.stdout, text: (result.stdout + result.stderr).trimEnd() };
  }

  /** Like sh(), for when servers in this process have to answer meanwhile. `argument` is the script's $0. */
  start(script, argument = 'bash') {
    return new Promise((done) => {
      const options = { cwd: this.project, env: this.env, timeout: 120_000 };
      execFile('/bin/bash', ['-c', script, argument], options, (error, out, err) => done({ status: error?.code ?? 0, text: (out + err).trimEnd() })).stdin.end();
    });
  }

  must(script) {
    const { status, text } = this.sh(`set -e; ${script}`);
    assert.equal(status, 0, `${script}: ${text}`);
    return text;
  }

  journal() {
    return this.must('cordon log --json').split('\n').map((line) => JSON.parse(line));
  }
}
