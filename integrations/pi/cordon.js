// Cordon's extension for pi. It decides nothing itself.

import { SETUP, ask } from '../bridge.js';

/** @typedef {{ cwd: string, sessionManager: { getSessionId(): string }, hasUI: boolean, ui: { notify(text: string, level: string): void } }} Context */
/** @typedef {{ toolName: string, toolCallId: string, input: object, content: { type: string, text?: string }[], isError: boolean, systemPrompt: string }} Event */
/**
 * @typedef {object} Pi
 * @property {(name: string, handler: (event: Event, context: Context) => unknown) => void} on
 * @property {(name: string, command: { description: string, handler(words: string, context: Context): unknown }) => void} registerCommand
 */

/**
 * @param {Context} context
 * @param {string | undefined} text
 */
function show(context, text) {
  if (text && context.hasUI) context.ui.notify(text, 'info');
  else if (text) console.error(text);
}

/**
 * @param {string} name
 * @param {Context} context
 * @param {object} [fields]
 */
async function send(name, context, fields) {
  const answer = await ask('pi', { hook_event_name: name, session_id: context.sessionManager.getSessionId(), cwd: context.cwd, ...fields });
  show(context, answer.systemMessage);
  return answer;
}

/** @param {Event} event */
const about = (event) => ({ tool_name: event.toolName, tool_use_id: event.toolCallId, tool_input: event.input });

/** @param {Pi} pi */
export default function cordon(pi) {
  pi.on('before_agent_start', async (event, context) => {
    const { hookSpecificOutput } = await send('SessionStart', context);
    return { systemPrompt: `${event.systemPrompt}\n\n${hookSpecificOutput?.additionalContext ?? ''}` };
  });

  pi.on('tool_call', async (event, context) => {
    const answer = await send('PreToolUse', context, about(event));
    Object.assign(event.input, answer.hookSpecificOutput?.tool_input);
    return answer.decision ? { block: true, reason: answer.reason } : undefined;
  });

  pi.on('tool_result', async (event, context) => {
    const answer = await send('PostToolUse', context, { ...about(event), failed: event.isError, tool_response: event.content.map((part) => part.text).join('\n') });
    if (answer.decision) return { content: [{ type: 'text', text: answer.reason }], isError: true };
    const text = answer.hookSpecificOutput?.additionalContext;
    return text ? { content: [...event.content, { type: 'text', text }] } : undefined;
  });

  for (const verb of SETUP.verbs) {
    pi.registerCommand(`cordon:${verb}`, {
      description: 'Cordon',
      handler: async (words, context) => show(context, (await send('UserPromptSubmit', context, { prompt: `/cordon:${verb} ${words}` })).reason),
    });
  }
}
