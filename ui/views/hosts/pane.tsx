/** The open tools. All stay mounted while any is open, since a terminal lives in its view. */
import type { ComponentType } from 'preact';
import { type Tool, closeTool, showTool, shownTool, tools } from '../../state/tools';
import { ActionButton } from '../kit/action';
import { Icon } from '../kit/icon';
import { FilesView } from './files';
import { SUBSYSTEM_LOOKS, hostTitle } from './looks';
import { ProcessesView } from './processes';
import { ShellView } from './shell';
import { TerminalView } from './terminal';

const VIEWS: Record<Tool['kind'], ComponentType<{ host: string; isShown: boolean }>> = {
  files: FilesView,
  processes: ProcessesView,
  shells: ShellView,
  terminals: TerminalView,
};

function ToolTab({ tool }: { tool: Tool }) {
  const { one, title, icon } = SUBSYSTEM_LOOKS[tool.kind];
  const name = one === title ? one : `${one} ${tool.number}`;
  return (
    <li class="trace-tab" aria-current={tool === shownTool.value}>
      <button type="button" class="row" onClick={() => showTool(tool)}>
        <Icon name={icon} />
        <span class="clip">
          {name} <small>· {hostTitle(tool.host)}</small>
        </span>
      </button>
      <ActionButton
        action={{ label: `Close ${name}`, icon: 'close', run: () => closeTool(tool) }}
      />
    </li>
  );
}

export function ToolsPane({ isShown }: { isShown: boolean }) {
  return (
    <div class="column tools" role="tabpanel" aria-label="Hosts" hidden={!isShown}>
      <ul class="trace-tabs" aria-label="Open tools">
        {tools.value.map((tool) => (
          <ToolTab key={tool.id} tool={tool} />
        ))}
      </ul>
      {tools.value.map((tool) => {
        const View = VIEWS[tool.kind];
        const isOnTop = tool === shownTool.value;
        return (
          <div key={tool.id} class="column" hidden={!isOnTop}>
            <View host={tool.host} isShown={isShown && isOnTop} />
          </div>
        );
      })}
    </div>
  );
}
