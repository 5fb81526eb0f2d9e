// Forwards to cordon-hook the events that command hooks never see. It decides nothing itself, and the sandbox holds
// without it.

/** @typedef {import('./module').Engine} Engine */
/** @typedef {{ allowed: boolean, text: string }} Answer */

const READERS = /^(Read|Grep|Glob)$/;
const EDITORS = /^(Edit|NotebookEdit|Write)$/;
const FAILED = 'cordon: its hook failed, so the call was refused; run `cordon doctor`';
const LONGEST_COMMAND_MS = 600_000;

/**
 * @param {Engine} $
 * @param {string} name
 * @param {object} fields
 * @returns {Promise<Answer>}
 */
async function ask($, name, fields) {
  const event = { hook_event_name: name, session_id: await $.session.id(), cwd: await $.session.cwd(), ...fields };
  const result = await $.process.run([`${$.plugin.root}/libexec/cordon-hook`, 'claude-code'], {
    stdin: JSON.stringify(event),
    timeoutMs: LONGEST_COMMAND_MS,
  });
  return result.exitCode === 0 ? JSON.parse(result.stdout) : { allowed: false, text: result.stderr || FAILED };
}

/** @type {import('./module').Register} */
export const register = (on) => {
  let working = false;
  on('turn.start', ($, e, next) => {
    working ||= e.agentId === undefined;
    return next(e);
  });
  on('turn.complete', ($, e, next) => {
    working &&= e.agentId !== undefined;
    return next(e);
  });

  // The client queues a markdown command until the turn ends, and a command that answers at once cannot have a colon
  // in its name. So during a turn, "/cordon:allow" becomes "/cordon allow" as it is typed.
  on('prompt.edit', async ($, e, next) => {
    const box = await next(e);
    return working && box.text?.startsWith('/cordon:') ? { ...box, text: box.text.replace(':', ' ') } : box;
  });
  on('session.start', async ($, e, next) => {
    await $.command.register({
      name: 'cordon',
      description: 'Any /cordon: command, also while Claude is working',
      argumentHint: 'status | allow KIND TARGET | revoke all | …',
      immediate: true,
    });
    return next(e);
  });

  on('command.run', { command: /^cordon(:|$)/ }, async ($, e, next) => {
    const [, word, rest] = /^\s*(\S*)\s*(.*)$/s.exec(e.args) ?? [];
    const bare = e.command === 'cordon';
    if (!bare && !(await $.command.list()).some(({ name, source }) => name === e.command && source === 'plugin')) {
      return next(e);
    }
    // Timers, skills, subagents and other sessions all arrive with another origin.
    if (!['composer', 'bridge', 'sdk'].includes(e.origin.kind)) {
      return { text: 'Nothing was changed: only the user can run this command.' };
    }
    const verb = bare ? word || 'status' : e.command.slice('cordon:'.length);
    const answer = await ask($, 'CordonCommand', { verb, arguments: bare ? rest : e.args });
    const text = answer.text.replace(/^cordon: /, '');
    // The client holds back a command's own output until the running tool has finished.
    if (working && bare) $.ui.log(text);
    return { text };
  }).catch(() => ({ text: 'Nothing was changed: its hook failed; run `cordon doctor`.' }));

  

  // Edit looks for its text in the file before any command hook runs, and its error tells whether it was there.
  on('tool.call', { tool: /^(Edit|NotebookEdit)$/ }, async ($, e, next) => {
    const input = { file_path: e.file_path, notebook_path: e.notebook_path };
    const answer = await ask($, 'CordonPeek', { tool_name: e.tool, tool_input: input });
    return answer.allowed ? next(e) : { deny: answer.text };
  }).catch(($, e, next) => (next.called ? next(e) : { deny: FAILED }));

  // A prompt that the model wrote for a timer can mention files too.
  on('prompt.mention', async ($, e, next) => {
    const answer = await ask($, 'CordonPeek', { tool_name: 'Read', tool_input: { file_path: e.path } });
    if (answer.allowed) return next(e);
    $.ui.toast(answer.text);
    return { deny: answer.text };
  }).catch(($, e, next) => (next.called ? next(e) : { deny: FAILED }));

  // By now the client has fixed where the path leads. If no name in it was replaced, that is what Cordon judged.
  on('tool.run', { tool: EDITORS }, async ($, e, next) => {
    const answer = await ask($, 'CordonBeforeRun', { tool_use_id: e.tool_use_id });
    return answer.allowed ? next(e) : { deny: answer.text };
  }).catch(($, e, next) => (next.called ? next(e) : { deny: FAILED }));

  on('tool.run', { tool: READERS }, async ($, e, next) => {
    const result = await next(e);
    const answer = await ask($, 'CordonAfterRun', { tool_use_id: e.tool_use_id });
    return answer.allowed ? result : { deny: answer.text };
  }).catch(() => ({ deny: FAILED }));
};
