// The part of Claude Code's module interface that register.js uses.

export interface Engine {
  plugin: { root: string };
  session: { id(): Promise<string>; cwd(): Promise<string> };
  ui: { toast(text: string): void; log(text: string): void };
  command: {
    register(spec: { name: string; description: string; argumentHint?: string; immediate?: true }): Promise<unknown>;
    list(): Promise<{ name: string; source: string }[]>;
  };
  tool: { check(call: { tool: string; input: object }): Promise<Result> };
  process: {
    run(
      argv: string[],
      options: { stdin: string; timeoutMs: number },
    ): Promise<{ exitCode: number; stdout: string; stderr: string }>;
    open(request: { argv: string[] }): Promise<{ token: string }>;
    send(input: { token: string; text: string }): Promise<void>;
    read(child: { token: string }): Promise<{ stream?: string; text?: string }>;
    close(child: { token: string }): Promise<void>;
  };
}

interface ToolEvent {
  tool: string;
  tool_use_id: string;
  file_path?: string;
  notebook_path?: string;
}

interface Events {
  'session.start': object;
  'command.run': { command: string; args: string; origin: { kind: string } };
  'turn.start': { agentId?: string };
  'turn.complete': { agentId?: string };
  'prompt.edit': object;
  'prompt.mention': { path: string };
  'tool.call': ToolEvent;
  'tool.check': { tool: string; tool_use_id?: string; input: object };
  'tool.run': ToolEvent;
}

type Result = {
  text?: string;
  isTextDisplayOnly?: true;
  deny?: string;
  isError?: true;
  result?: unknown;
  context?: readonly string[];
  decision?: string;
  reason?: string;
  hook?: string;
  rule?: string;
};
type Next<E> = ((event: E) => Promise<Result>) & { called?: boolean };
type Hook<E> = ($: Engine, event: E, next: Next<E>) => Result | Promise<Result>;
type Added<E> = { catch(handler: Hook<E>): void };

interface On {
  <K extends keyof Events>(name: K, hook: Hook<Events[K]>): Added<Events[K]>;
  <K extends keyof Events>(name: K, matcher: Record<string, RegExp>, hook: Hook<Events[K]>): Added<Events[K]>;
}

export type Register = (on: On) => void;
