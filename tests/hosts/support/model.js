import { createServer } from 'node:http';

/** A model that plays a script. Each step is a list of tool calls, made at once; after the last it says "done". */
export class MockModel {
  steps = [];
  /** Every request that offered tools. */
  requests = [];
  /** By tool-use id. */
  results = new Map();
  #next = 0;

  static async start() {
    const model = new MockModel();
    model.server = createServer((request, response) => {
      const chunks = [];
      request.on('data', (chunk) => chunks.push(chunk));
      request.on('end', () => model.#answer(request, Buffer.concat(chunks).toString(), response));
    });
    await new Promise((done) => model.server.listen(0, '127.0.0.1', done));
    model.url = `http://127.0.0.1:${model.server.address().port}`;
    return model;
  }

  /** Queues one call, and returns its id. `before` runs when the client asks for it. */
  queue(name, input, before) {
    const id = `toolu_${this.#next++}`;
    this.steps.push({ id, name, input, before });
    return id;
  }

  /** Everything that the model was last shown. */
  get context() {
    return JSON.stringify(this.requests.at(-1).messages);
  }

  stop() {
    this.server.closeAllConnections();
    this.server.close();
  }

  async #answer(request, text, response) {
    if (!/^\/v1\/messages(\?|$)/.test(request.url)) return response.writeHead(404).end();
    const body = JSON.parse(text);
    let step;
    if (body.tools?.length) {
      this.requests.push(body);
      for (const block of body.messages.flatMap(({ content }) => content)) {
        if (block.type !== 'tool_result' || this.results.has(block.tool_use_id)) continue;
        const parts = typeof block.content === 'string' ? [block.content] : (block.content ?? []).map((part) => part.text);
        this.results.set(block.tool_use_id, { text: parts.join('\n'), failed: block.is_error === true });
      }
      step = this.steps.shift();
      await step?.before?.();
    }
    const send = (type, data) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const usage = { input_tokens: 1, output_tokens: 1 };
    send('message_start', {
      message: { id: `msg_${this.#next++}`, type: 'message', role: 'assistant', model: body.model, content: [], usage },
    });
    send('content_block_start', {
      index: 0,
      content_block: step?.name ? { type: 'tool_use', id: step.id, name: step.name, input: {} } : { type: 'text', text: '' },
    });
    send('content_block_delta', {
      index: 0,
      delta: step?.name
        ? { type: 'input_json_delta', partial_json: JSON.stringify(step.input) }
        : { type: 'text_delta', text: 'done' },
    });
    send('content_block_stop', { index: 0 });
    send('message_delta', { delta: { stop_reason: step?.name ? 'tool_use' : 'end_turn' }, usage });
    send('message_stop', {});
    response.end();
  }
}
