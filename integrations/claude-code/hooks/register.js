// Forwards to cordon-hook the events that command hooks never see. It decides nothing itself, and the sandbox holds
// without it.

/** @typedef {import('./module').Engine} Engine */
/** @typedef {{ allowed: boolean, text: string, path?: string, copy?: string, notices?: string }} Answer */
/** @typedef {{ tool_input?: Record<string, string | undefined>, [name: string]: unknown }} Fields */

const READERS = /^(Read|Grep|Glob)$/;
const EDITORS = /^(Edit|NotebookEdit|Write)$/;
const FAILED = 'cordon: its hook failed, so the call was refused; run `cordon doctor`';
const LONGEST_COMMAND_MS = 600_000;
const MOST_IDLE = 4;

/** @type {string[]} hooks that wait for their next event, by token. Starting one takes longer than all else in a call */
const idle = [];
/** @type {string | undefined} the conversation whose turn is under way */
let working;

/**
 * Each question to the client takes time, so only a relative path gets the current directory.
 * @param {Engine} $
 * @param {string} name
 * @param {Fields} fields
 * @param {string} [conversation]
 */
async function eventText($, name, fields, conversation) {
  const paths = Object.values(fields.tool_input ?? {});
  const cwd = paths.every((path) => path?.startsWith('/')) ? '/' : await $.session.cwd();
  return JSON.stringify({ hook_event_name: name, session_id: conversation ?? (await $.session.id()), cwd, ...fields });
}

/** @param {Engine} $ */
const hookProgram = ($) => `${$.plugin.root}/libexec/cordon-hook`;

/**
 * Starts a hook for this one event.
 * @param {Engine} $
 * @param {string} name
 * @param {Fields} fields
 * @returns {Promise<Answer>}
 */
async function askOnce($, name, fields) {
  const stdin = await eventText($, name, fields);
  const result = await $.process.run([hookProgram($), 'claude-code'], { stdin, timeoutMs: LONGEST_COMMAND_MS });
  return result.exitCode === 0 ? JSON.parse(result.stdout) : { allowed: false, text: result.stderr || FAILED };
}

/**
 * Asks a hook that stays. If that has ended, as it does after an upgrade, the event goes to a new one.
 * @param {Engine} $
 * @param {string} name
 * @param {Fields} fields
 * @returns {Promise<Answer>}
 */
async function ask($, name, fields) {
  let token = idle.pop();
  try {
    token ??= (await $.process.open({ argv: [hookProgram($), 'claude-code-module'] })).token;
    await $.process.send({ token, text: `${await eventText($, name, fields, working)}\n` });
    let line = '';
    while (!line.endsWith('\n')) {
      const piece = await $.process.read({ token });
      if (piece.stream !== 'stdout') throw new Error(FAILED);
      line += piece.text;
    }
    const answer = JSON.parse(line);
    if (idle.length < MOST_IDLE) idle.push(token);
    else await $.process.close({ token });
    return answer;
  } catch {
    if (token) await $.process.close({ token }).catch(() => {});
    return askOnce($, name, fields);
  }
}

/**
 * The client reads a command's output as markdown, where the agent's text must not be able to end the block.
 * @param {string} text
 * @param {string} language
 */
function fenced(text, language) {
  const fence = '`'.repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), 3));
  return `${fence}${language}\n${text}\n${fence}`;
}

/** @param {string} tool */
const pathKey = (tool) => (tool === 'NotebookEdit' ? 'notebook_path' : 'file_path');

/** @type {import('./module').Register} */
export const register = (on) => {
  /** @type {Map<string, { path: string, copy: string }>} the calls that were sent to a copy of their file */
  const staged = new Map();
  on('turn.start', async ($, e, next) => {
    if (e.agentId === undefined) working = await $.session.id();
    return next(e);
  });
  on('turn.complete', ($, e, next) => {
    if (e.agentId === undefined) working = undefined;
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
      argumentHint: 'help | status | allow NUMBER | …',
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
    const colour = verb === 'diff' ? ' --color never' : '';
    const answer = await askOnce($, 'CordonCommand', { verb, arguments: (bare ? rest : e.args) + colour });
    const text = answer.text.replace(/^cordon: /, '');
    // The client holds back a command's own output until the running tool has finished.
    if (working && bare) $.ui.log(text);
    if (verb === 'help') return { text: `\n${fenced(text, 'text')}` };
    if (verb === 'learn') return { text: `\n${fenced(text, 'jsonc')}` };
    if (!['diff', 'apply', 'discard', 'undo'].includes(verb)) return { text };
    const [first, ...lines] = text.split('\n');
    return { text: lines.length ? `${first}\n${fenced(lines.join('\n'), verb === 'diff' ? 'diff' : 'text')}` : first, isTextDisplayOnly: true };
  }).catch(() => ({ text: 'Nothing was changed: its hook failed; run `cordon doctor`.' }));

  // Edit looks for its text in the file before any command hook runs, and its error tells whether it was there.
  // And only here can a tool be sent to a copy of a file that the sandbox has its own version of.
  on('tool.call', { tool: /^(Read|Edit|NotebookEdit|Write)$/ }, async ($, e, next) => {
    const key = pathKey(e.tool);
    const call = { tool_name: e.tool, tool_use_id: e.tool_use_id, tool_input: { [key]: e[key] } };
    const { allowed, text, path, copy } = await ask($, 'CordonPeek', { ...call, can_stage: true });
    if (!allowed) return { deny: text };
    if (!path || !copy) return next(e);
    staged.set(e.tool_use_id, { path, copy });
    try {
      const outcome = await next({ ...e, [key]: copy });
      if (outcome.isError) return { deny: String(outcome.text).replaceAll(copy, path) };
      // Read's own result is kept, because an image or a notebook travels beside it.
      if (outcome.deny || e.tool === 'Read') return outcome;
      const result = JSON.parse(JSON.stringify(outcome.result), (name, value) => (value === copy ? path : value));
      const { notices } = await ask($, 'CordonNotices', {});
      return { result, context: [...(outcome.context ?? []), ...(notices ? [notices] : [])] };
    } finally {
      staged.delete(e.tool_use_id);
    }
  }).catch(($, e, next) => (next.called ? next(e) : { deny: FAILED }));

  // The user's permission rules and mode speak of the file, not of its copy.
  on('tool.check', { tool: /^(Read|Edit|NotebookEdit|Write)$/ }, async ($, e, next) => {
    const forCopy = await next(e);
    const file = staged.get(e.tool_use_id ?? '');
    if (!file || forCopy.decision === 'deny' || (forCopy.hook && forCopy.decision === 'ask')) return forCopy;
    const forFile = await $.tool.check({ tool: e.tool, input: { ...e.input, [pathKey(e.tool)]: file.path } });
    // A hook's approval stands in for the usual prompt, but not for a rule of the user's.
    const approved = forCopy.hook && forFile.decision === 'ask' && !forFile.rule;
    return approved || forFile.decision === forCopy.decision ? forCopy : forFile;
  }).catch(() => ({ decision: 'deny', reason: FAILED }));

  // A prompt that the model wrote for a timer can mention files too.
  on('prompt.mention', async ($, e, next) => {
    const answer = await ask($, 'CordonPeek', { tool_name: 'Read', tool_input: { file_path: e.path } });
    if (answer.allowed) return next(e);
    $.ui.toast(answer.text);
    return { deny: answer.text };
  }).catch(($, e, next) => (next.called ? next(e) : { deny: FAILED }));

  // By now the client has fixed where the path leads. If no name in it was replaced, that is what Cordon judged.
  on('tool.run', { tool: EDITORS }, async ($, e, next) => {
    if (staged.has(e.tool_use_id)) {
      const call = { tool_name: e.tool, tool_input: { [pathKey(e.tool)]: e[pathKey(e.tool)] } };
      // A prompt may have been open for long, and the client notices by itself if the copy has changed.
      const filled = await ask($, 'CordonFill', call);
      if (!filled.allowed) return { deny: filled.text };
      const outcome = await next(e);
      if (outcome.deny || outcome.isError) return outcome;
      const written = await askOnce($, 'CordonWriteBack', call).catch(() => ({ allowed: false, text: FAILED }));
      return written.allowed ? outcome : { deny: written.text };
    }
    const answer = await ask($, 'CordonBeforeRun', { tool_use_id: e.tool_use_id });
    return answer.allowed ? next(e) : { deny: answer.text };
  }).catch(($, e, next) => (next.called ? next(e) : { deny: FAILED }));

  on('tool.run', { tool: READERS }, async ($, e, next) => {
    const result = await next(e);
    const answer = await ask($, 'CordonAfterRun', { tool_use_id: e.tool_use_id });
    return answer.allowed ? result : { deny: answer.text };
  }).catch(() => ({ deny: FAILED }));
};
