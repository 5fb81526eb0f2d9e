import { createServer } from 'node:http';

/** How Codex, Gemini CLI and the chat-completions clients want to be answered. `step` is a tool call, or undefined. */
const formats = {
  responses: {
    results: (body) => body.input.filter(({ type }) => /_output$/.test(type ?? '')).map(({ output }) => output),
    events(step, id) {
      const call = step && (typeof step.input === 'string'
        ? { type: 'custom_tool_call', input: step.input }
        : { type: 'function_call', arguments: JSON.stringify(step.input), namespace: step.namespace });
      const item = step ? { ...call, call_id: id, name: step.name } : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'done' }] };
      return [{ type: 'response.created', response: { id } }, { type: 'response.output_item.done', item }, { type: 'response.completed', response: { id } }];
    },
  },
  streamGenerateContent: {
    results: (body) => body.contents.flatMap(({ parts }) => parts).filter((part) => part.functionResponse).map((part) => part.functionResponse.response),
    events: (step) => [{ candidates: [{ content: { role: 'model', parts: [step ? { functionCall: { name: step.name, args: step.input } } : { text: 'done' }] }, finishReason: 'STOP' }] }],
  },
  completions: {
    results: (body) => body.messages.filter(({ role }) => role === 'tool').map(({ content }) => content),
    events(step, id) {
      const delta = step ? { tool_calls: [{ index: 0, id, type: 'function', function: { name: step.name, arguments: JSON.stringify(step.input) } }] } : { content: 'done' };
      return [{ choices: [{ index: 0, delta: { role: 'assistant', ...delta } }] }, { choices: [{ index: 0, delta: {}, finish_reason: step ? 'tool_calls' : 'stop' }] }, '[DONE]'];
    },
  },
};

/** Plays `steps`, one tool call for each request. A step may be a function, which runs when its turn comes. */
export function otherModel() {
  let requests = 0;
  const model = createServer(async (request, response) => {
    const text = Buffer.concat(await request.toArray()).toString();
    const format = formats[/(\w+)(\?.*)?$/.exec(request.url)?.[1]];
    if (!format) return response.writeHead(404).end();
    const body = JSON.parse(text);
    let step;
    if (body.tools?.length) {
      model.context = text;
      model.results = format.results(body).map((result) => (typeof result === 'string' ? result : JSON.stringify(result)));
      if (model.results.length === 0) model.prompts.push(text);
      step = model.steps.shift();
      if (typeof step === 'function') step = await step();
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of format.events(step, `call_${requests++}`)) {
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  return Object.assign(model, { steps: [], results: [], prompts: [], context: '' });
}
