import { useState } from 'preact/hooks';
import type { Action } from './action';
import { moveFocus } from './focus';
import { Icon, type IconName } from './icon';
import { MenuButton, openMenu } from './menu';

export interface TreeNode {
  readonly key: string;
  readonly icon: IconName;
  readonly label: string;
  readonly note?: string;
  readonly badge?: { readonly text: string; readonly tone: string };
  readonly isDim?: boolean;
  /** Until the user unfolds it. */
  readonly isFolded?: boolean;
  readonly children?: readonly TreeNode[];
  /** Its menu. A double-click or Enter runs the first that is enabled. */
  readonly actions: readonly Action[];
}

interface TreeProps {
  label: string;
  roots: readonly TreeNode[];
  selected: string;
  onSelect: (key: string) => void;
}

export function Tree({ label, roots, selected, onSelect }: TreeProps) {
  const [opened, setOpened] = useState<ReadonlyMap<string, boolean>>(new Map());
  const isOpen = (node: TreeNode) => opened.get(node.key) ?? !node.isFolded;
  const setOpen = (node: TreeNode, open: boolean) =>
    setOpened(new Map([...opened, [node.key, open]]));
  const shownUnder = (nodes: readonly TreeNode[], level: number): [TreeNode, number][] =>
    nodes.flatMap((node) => [
      [node, level],
      ...shownUnder((isOpen(node) && node.children) || [], level + 1),
    ]);
  const shown = shownUnder(roots, 1);
  const tabStop = shown.find(([{ key }]) => key === selected)?.[0] ?? roots[0];

  function item(node: TreeNode, level: number) {
    const unfolds = !!node.children?.length;
    const activate = () => node.actions.find(({ disabled }) => !disabled)?.run();
    return (
      <div
        key={node.key}
        class={node.isDim ? 'node muted' : 'node'}
        style={{ paddingLeft: level * 14 - 8 }}
        role="treeitem"
        tabIndex={node === tabStop ? 0 : -1}
        aria-label={node.label}
        aria-level={level}
        aria-selected={node.key === selected}
        aria-expanded={unfolds ? isOpen(node) : undefined}
        onFocusIn={() => onSelect(node.key)}
        onDblClick={activate}
        onContextMenu={(event) => openMenu(event, node.actions)}
        onKeyDown={(event) => {
          if (event.target !== event.currentTarget) return;
          if (event.key === 'ArrowLeft' || event.key === 'ArrowRight')
            setOpen(node, event.key === 'ArrowRight');
          if (event.key !== 'Enter') return;
          event.preventDefault();
          activate();
        }}
      >
        <span
          class="twisty"
          onClick={() => setOpen(node, !isOpen(node))}
          onDblClick={(event) => event.stopPropagation()}
        >
          {unfolds && <Icon name={isOpen(node) ? 'expand' : 'right'} />}
        </span>
        <Icon name={node.icon} />
        <span class="clip grow">
          {node.label} <small>{node.note}</small>
        </span>
        {node.badge && <span class={`badge ${node.badge.tone}`}>{node.badge.text}</span>}
        {node.actions.length > 0 && (
          <MenuButton label={`Actions on ${node.label}`} actions={node.actions} />
        )}
      </div>
    );
  }
  return (
    <div
      class="scroll tree"
      role="tree"
      aria-label={label}
      onKeyDown={(event) => moveFocus(event, '.node')}
    >
      {shown.map(([node, level]) => item(node, level))}
    </div>
  );
}
