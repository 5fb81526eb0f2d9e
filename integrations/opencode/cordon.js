// Cordon's plugin for OpenCode. It decides nothing itself.

import process from 'node:process';
import { SETUP, ask } from '../bridge.js';

/** @typedef {{ tool: string, sessionID: string, callID: string, args?: object }} Call */
/** @typedef {{ command?: Record<string, object>, mcp?: Record<string, object> }} Config */
/** @typedef {{ tui: { showToast(toast: { body: object }): Promise<unknown> } }} Client */

/** @param {{ client: Client, directory: string }} plugin */
export const Cordon = async ({ client, directory }) => {
  /** @type {Config} */
  let settings = {};
  /** @type {Map<string, string>} */
  const briefings = new Map();
  /** @param {string | undefined} message */
  const show = (message) => message && client.tui.showToast({ body: { title: 'cordon', message, variant: 'info', duration: 20_000 } }).catch(() => {});
  /**
   * @param {string} name
   * @param {string} session
   * @param {object} [fields]
   */
  const send = async (name, session, fields) => {
    const answer = await ask('opencode', { hook_event_name: name, session_id: session, cwd: directory, ...fields });
    show(answer.systemMessage);
    return answer;
  };
  /**
   * @param {Call} call
   * @param {object | undefined} input
   */
  const about = (call, input) => ({
    tool_name: call.tool,
    tool_use_id: call.callID,
    tool_input: input ?? {},
    mcp_servers: Object.keys(settings.mcp ?? {}).sort((a, b) => b.length - a.length),
  });

  return {
    /** @param {Config} config */
    async config(config) {
      settings = config;
      // `cordon doctor` waits for a sign that the plugin has loaded.
      if (process.env.CORDON_HOOK_PROOF) await send('Configured', 'none');
      config.mcp = { ...config.mcp, cordon: { type: 'local', command: [SETUP.cordon, 'mcp'] } };
      const command = { template: "Tell the user that Cordon's plugin did not answer.", description: 'Cordon' };
      config.command = { ...config.command, ...Object.fromEntries(SETUP.verbs.map((verb) => [`cordon:${verb}`, command])) };
    },

    /**
     * @param {{ sessionID?: string }} request
     * @param {{ system: string[] }} output
     */
    async 'experimental.chat.system.transform'({ sessionID }, output) {
      if (!sessionID) return;
      if (!briefings.has(sessionID)) briefings.set(sessionID, (await send('SessionStart', sessionID)).hookSpecificOutput?.additionalContext ?? '');
      output.system.push(briefings.get(sessionID) ?? '');
    },

    /**
     * Only a typed command arrives here. Throwing is the one way to keep it from the model.
     * @param {{ command: string, sessionID: string, arguments: string }} typed
     */
    async 'command.execute.before'(typed) {
      if (!typed.command.startsWith('cordon:')) return;
      const { reason } = await send('UserPromptSubmit', typed.sessionID, { prompt: `/${typed.command} ${typed.arguments}` });
      await show(reason);
      throw new Error(reason);
    },

    /**
     * @param {Call} call
     * @param {{ args: object }} output
     */
    async 'tool.execute.before'(call, output) {
      const answer = await send('PreToolUse', call.sessionID, about(call, output.args));
      if (answer.decision) throw new Error(answer.reason);
      // In place: OpenCode ignores a new object.
      Object.assign(output.args ?? {}, answer.hookSpecificOutput?.tool_input);
    },

    /**
     * @param {Call} call
     * @param {{ output?: string }} result
     */
    async 'tool.execute.after'(call, result) {
      if (typeof result?.output !== 'string') return;
      const answer = await send('PostToolUse', call.sessionID, { ...about(call, call.args), tool_response: result.output });
      result.output = answer.decision ? answer.reason : [result.output, answer.hookSpecificOutput?.additionalContext].filter(Boolean).join('\n');
    },
  };
};
