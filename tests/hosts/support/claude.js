import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { assertOffline } from './backend.js';
import { MockModel } from './model.js';
import { World } from './world.js';

const KEY = 'dummy-key-for-the-mock-model';

/** A world in which the real Claude Code has Cordon's plugin, installed by `claude plugin install`. */
export class ClaudeWorld extends World {
  static async create(t, options = {}) {
    assertOffline();
    const world = new ClaudeWorld(t, options);
    world.model = await MockModel.start();
    world.afterwards(() => world.model.stop());
    Object.assign(world.env, {
      ANTHROPIC_API_KEY: KEY,
      ANTHROPIC_BASE_URL: world.model.url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      ENABLE_TOOL_SEARCH: 'false',
    });
    world.write('~/.claude.json', {
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: [KEY.slice(-20)] },
      projects: { [world.project]: { hasTrustDialogAccepted: true } },
    });
    if (options.copy) {
      // For tests that damage the installation.
      world.must('cp -R "$(dirname "$(command -v cordon)")/.." ~/prefix');
      world.env.PATH = `${world.home}/prefix/bin:${world.env.PATH}`;
      world.plugin = `${world.home}/prefix/share/cordon/claude-code`;
      options.copy(world);
    }
    if (!options.detached) world.must('cordon setup claude-code');
    return world;
  }

  settings(more) {
    this.write('~/.claude/settings.json', { ...JSON.parse(this.read('~/.claude/settings.json')), ...more });
  }

  /** For a copy of the installation. */
  editHooks(edit) {
    const hooks = JSON.parse(this.read(`${this.plugin}/hooks/hooks.json`));
    edit(hooks);
    this.write(`${this.plugin}/hooks/hooks.json`, hooks);
  }

  start(args = [], options = {}) {
    const client = new Client(this, args, options);
    this.afterwards(() => client.stop());
    return client;
  }
}

export const withoutModule = (world) => world.editHooks((hooks) => delete hooks.modules);

/** A headless client. It approves every prompt, so that a refusal is Cordon's and not the client's. */
class Client {
  messages = [];
  prompts = [];
  #waiting = [];

  constructor(world, args, { wrapper = [], approve = () => true, hookEvents = true }) {
    this.model = world.model;
    const [program, ...rest] = [...wrapper, 'claude', '-p', '--verbose', '--input-format', 'stream-json', '--output-format', 'stream-json',
      ...(hookEvents ? ['--include-hook-events'] : []), '--permission-mode', 'default', '--permission-prompt-tool', 'stdio', ...args];
    this.process = spawn(program, rest, { cwd: world.project, env: world.env, stdio: ['pipe', 'pipe', 'inherit'] });
    this.ended = once(this.process, 'exit');
    createInterface({ input: this.process.stdout }).on('line', async (line) => {
      const message = JSON.parse(line);
      this.messages.push(message);
      this.sessionId = message.session_id ?? this.sessionId;
      if (message.type === 'result') this.#waiting.shift()?.(message);
      if (message.type !== 'control_request') return;
      if (message.request.subtype === 'elicitation') {
        return this.#write({ type: 'control_response', response: { subtype: 'success', request_id: message.request_id, response: { action: 'cancel' } } });
      }
      this.prompts.push(message.request);
      const response = (await approve(message.request))
        ? { behavior: 'allow', updatedInput: message.request.input }
        : { behavior: 'deny', message: 'the user said no' };
      this.#write({ type: 'control_response', response: { subtype: 'success', request_id: message.request_id, response } });
    });
  }

  #write(message) {
    this.process.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** The human types this. Returns all that the client printed for the turn. */
  async type(content) {
    const first = this.messages.length;
    const result = new Promise((done) => this.#waiting.push(done));
    this.#write({ type: 'user', message: { role: 'user', content } });
    await Promise.race([result, this.ended.then(() => assert.fail('the client ended'))]);
    return JSON.stringify(this.messages.slice(first));
  }

  /** The model makes this call. Returns what it was told. */
  async call(name, input) {
    const id = this.model.queue(name, input);
    await this.type('go on');
    while (!this.model.results.has(id)) await this.type('go on');
    return this.model.results.get(id);
  }

  bash(command, more = {}) {
    return this.call('Bash', { command, ...more });
  }

  async stop() {
    this.process.stdin.end();
    const patience = setTimeout(() => this.process.kill('SIGKILL'), 3000);
    await this.ended;
    clearTimeout(patience);
  }
}

export function assertWorked(result) {
  assert.equal(result.failed, false, result.text);
}

export function assertRefused(result, pattern = /cordon: refused/) {
  assert.equal(result.failed, true, result.text);
  assert.match(result.text, pattern);
}
