// How an in-process plugin asks cordon-hook. `cordon setup` pastes this file into the plugin, and fills in SETUP.

import { execFile } from 'node:child_process';

/** @type {{ hook: string, cordon: string, seconds: number, verbs: string[] }} */
export const SETUP = JSON.parse('{}');

/**
 * @typedef {object} Answer
 * @property {string} [decision] set if the call or the prompt must not go on
 * @property {string} [reason]
 * @property {string} [systemMessage] for the user
 * @property {{ additionalContext?: string, tool_input?: object }} [hookSpecificOutput]
 */

/**
 * Never throws: a failure is a refusal.
 * @param {string} host
 * @param {object} event
 * @returns {Promise<Answer>}
 */
export function ask(host, event) {
  return new Promise((done) => {
    const options = { timeout: (SETUP.seconds + 5) * 1000, killSignal: /** @type {const} */ ('SIGKILL'), maxBuffer: 64 << 20 };
    const child = execFile(SETUP.hook, [host, '--seconds', `${SETUP.seconds}`], options, (error, out, complaint) => {
      try {
        if (error) throw error;
        done(JSON.parse(out || '{}'));
      } catch {
        done({ decision: 'deny', reason: complaint || 'cordon: its hook failed, so the call was refused; run `cordon doctor`' });
      }
    });
    child.stdin?.on('error', () => {}).end(JSON.stringify(event));
  });
}
