/** The Files, Processes, Shells and Terminals that are open. */
import { batch, signal } from '@preact/signals';
import type { Subsystem } from '../api/hosts';
import { tab } from './shell';

export interface Tool {
  readonly id: number;
  /** Among the open ones of its kind. */
  readonly number: number;
  readonly host: string;
  readonly kind: Exclude<Subsystem, 'tracing'>;
}

export const tools = signal<readonly Tool[]>([]);
export const shownTool = signal<Tool | undefined>(undefined);

let lastId = 0;

export function showTool(tool: Tool): void {
  batch(() => {
    shownTool.value = tool;
    tab.value = 'hosts';
  });
}

/** A host has any number of shells and terminals, but one view of its files and its processes. */
export function openTool(host: string, kind: Tool['kind']): void {
  const isSingle = kind === 'files' || kind === 'processes';
  const open = tools.value.find((tool) => isSingle && tool.host === host && tool.kind === kind);
  const numbers = tools.value.filter((tool) => tool.kind === kind).map(({ number }) => number);
  const tool = open ?? { id: ++lastId, number: Math.max(0, ...numbers) + 1, host, kind };
  if (!open) tools.value = [...tools.value, tool];
  showTool(tool);
}

export function closeTool(tool: Tool): void {
  batch(() => {
    tools.value = tools.value.filter((other) => other !== tool);
    if (shownTool.value === tool) shownTool.value = tools.value.at(-1);
  });
}
