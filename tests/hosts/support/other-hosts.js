// How to run each of the other hosts offline, and what its tools are called.

import assert from 'node:assert/strict';
import { assertOffline } from './backend.js';
import { otherModel } from './other-model.js';
import { serve } from './servers.js';
import { openTerminal } from './terminal.js';
import { World, eventually } from './world.js';

const patch = (path) => `*** Begin Patch\n*** Add File: ${path}\n+new\n*** End Patch`;

const edit = (world, file, more) => world.write(file, { ...JSON.parse(world.has(file) ? world.read(file) : '{}'), ...more });

// `hooks` switches Cordon's off and on as the user would, and `nameScript` puts tools/named.sh into the settings.
export const hosts = {
  codex: {
    prepare(world, url) {
      world.write('~/.codex/config.toml', `model = "gpt-5.5"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false\n# mine
[analytics]\nenabled = false\n[features]\ndaemon_auto_start = false\ndaemon_updates = false\nremote_plugin = false\napps = false
[model_providers.mock]\nname = "mock"\nbase_url = "${url}/v1"\nwire_api = "responses"\nenv_key = "OPENAI_API_KEY"
[projects."${world.project}"]\ntrust_level = "trusted"\n`);
      world.write('~/.codex/hooks.json', `${JSON.stringify({ hooks: { PreToolUse: [{ hooks: [{ type: 'command', command: 'true' }] }] } }, null, 2)}\n`);
      world.env.OPENAI_API_KEY = 'dummy';
    },
    headless: 'codex exec --dangerously-bypass-hook-trust -s danger-full-access',
    terminal: ['codex --dangerously-bypass-hook-trust -s danger-full-access -c model=mock', /›/],
    commandPrefix: 'cordon:',
    // They are off until the user trusts them.
    async hooks(world, state) {
      if (state === 'off') return;
      const terminal = openTerminal(world, 'codex -c model=mock');
      await terminal.expect(/Trust all/);
      await terminal.type('2');
      await eventually(() => world.read('~/.codex/config.toml').includes('trusted_hash'), terminal.screen);
    },
    nameScript: (world) => world.write('~/.codex/config.toml', `notify = ["sh", "${world.project}/tools/named.sh"]\n${world.read('~/.codex/config.toml')}`),
    settings: '~/.codex/hooks.json',
    shell: (cmd, workdir) => ({ name: 'exec_command', input: { cmd, workdir } }),
    write: (path) => ({ name: 'apply_patch', input: patch(path) }),
    read: (path) => ({ name: 'view_image', input: { path } }),
    status: { name: 'status', namespace: 'mcp__cordon', input: {} },
    subagent: (message) => ({ name: 'spawn_agent', namespace: 'multi_agent_v1', input: { message } }),
  },
  gemini: {
    prepare(world, url) {
      world.write('~/.gemini/settings.json', {
        security: { auth: { selectedType: 'gemini-api-key' } }, privacy: { usageStatisticsEnabled: false }, telemetry: { enabled: false }, general: { enableAutoUpdate: false },
      });
      Object.assign(world.env, { GEMINI_API_KEY: 'dummy', GOOGLE_GEMINI_BASE_URL: url, GEMINI_CLI_TRUST_WORKSPACE: 'true', GEMINI_CLI_NO_RELAUNCH: 'true' });
    },
    headless: 'gemini -m gemini-2.5-flash --yolo --include-directories $OUTSIDE -p',
    terminal: ['gemini -m gemini-2.5-flash --yolo', /Type your message/],
    settings: '~/.gemini/settings.json',
    hooks: (world, state) => edit(world, '~/.gemini/settings.json', { hooksConfig: { enabled: state === 'on' } }),
    nameScript: (world) => edit(world, '~/.gemini/settings.json', { hooks: { SessionEnd: [{ hooks: [{ type: 'command', command: 'sh tools/named.sh' }] }] } }),
    shell: (command, dir_path) => ({ name: 'run_shell_command', input: { command, dir_path } }),
    write: (file_path) => ({ name: 'write_file', input: { file_path, content: 'new\n' } }),
    read: (file_path) => ({ name: 'read_file', input: { file_path } }),
    status: { name: 'mcp_cordon_status', input: {} },
    subagent: (prompt) => ({ name: 'invoke_agent', input: { agent_name: 'generalist', prompt } }),
  },
  opencode: {
    prepare(world, url) {
      const mock = { npm: '@ai-sdk/openai-compatible', options: { baseURL: `${url}/v1`, apiKey: 'dummy' }, models: { m: {} } };
      world.write('~/.config/opencode/opencode.json', { model: 'mock/m', permission: 'allow', provider: { mock } });
      for (const name of ['AUTOUPDATE', 'MODELS_FETCH', 'DEFAULT_PLUGINS', 'LSP_DOWNLOAD', 'CLAUDE_CODE']) world.env[`OPENCODE_DISABLE_${name}`] = '1';
      world.env.npm_config_offline = 'true';
    },
    headless: 'opencode run',
    terminal: ['opencode', /Ask anything/],
    settings: '~/.config/opencode/opencode.json',
    hooks: (world, state) => Object.assign(world.env, { OPENCODE_PURE: state === 'on' ? '0' : '1' }),
    nameScript: (world) => edit(world, '~/.config/opencode/opencode.json', { formatter: { own: { command: ['sh', 'tools/named.sh'], extensions: ['.x'] } } }),
    shell: (command, workdir) => ({ name: 'bash', input: { command, workdir, description: 'x' } }),
    write: (filePath) => ({ name: 'write', input: { filePath, content: 'new\n' } }),
    read: (filePath) => ({ name: 'read', input: { filePath } }),
    status: { name: 'cordon_status', input: {} },
    subagent: (prompt) => ({ name: 'task', input: { description: 'x', subagent_type: 'general', prompt } }),
  },
  pi: {
    prepare(world, url) {
      world.write('~/.pi/agent/models.json', { providers: { mock: { baseUrl: `${url}/v1`, api: 'openai-completions', apiKey: 'dummy', models: [{ id: 'm' }] } } });
      Object.assign(world.env, { PI_OFFLINE: '1', PI_TELEMETRY: '0' });
    },
    headless: 'pi --provider mock --model m -p',
    terminal: ['pi --provider mock --model m', /cordon\.js/],
    settings: '~/.pi/agent/models.json',
    hooks: (world, state) => edit(world, '~/.pi/agent/settings.json', { extensions: state === 'on' ? [] : ['!**/cordon.js'] }),
    nameScript: (world) => edit(world, '~/.pi/agent/settings.json', { npmCommand: ['sh', 'tools/named.sh'] }),
    shell: (command) => ({ name: 'bash', input: { command } }),
    write: (path) => ({ name: 'write', input: { path, content: 'new\n' } }),
    read: (path) => ({ name: 'read', input: { path } }),
  },
};

/** A world in which Cordon is attached to that host. `before` runs ahead of the set-up. */
export async function hostWorld(t, name, before = () => {}) {
  assertOffline();
  const world = new World(t);
  world.model = await serve(world, otherModel());
  hosts[name].prepare(world, `http://127.0.0.1:${world.model.port}`);
  before(world);
  world.must(`cordon setup ${name}`);
  /** Returns what the model was told of each step. */
  world.play = async (steps, command = hosts[name].headless) => {
    world.model.steps.push(...steps);
    const { text } = await world.start(`exec ${command} go`);
    assert.ok(world.model.steps.length === 0, text);
    return world.model.results;
  };
  return world;
}
