import { useEffect } from 'preact/hooks';
import { type Machine, selectedNode, thisMachine } from '../../state/control';
import { hostProblems } from '../../state/hosts';
import { newHostAction, rootNodes } from '../hosts/nodes';
import { ActionButtons } from '../kit/action';
import { Facts } from '../kit/facts';
import { Problem } from '../kit/status';
import { Tree } from '../kit/tree';
import { type ControlNode, newSessionAction, sessionActions } from './nodes';

/** Each with the machine of the node above it. */
const flattened = (nodes: readonly ControlNode[], above?: Machine): ControlNode[] =>
  nodes.flatMap(({ machine = above, ...node }) => [
    { ...node, machine },
    ...flattened(node.children ?? [], machine),
  ]);

export function ControlPane() {
  useEffect(() => void thisMachine.refresh(), []);
  const roots = rootNodes();
  const node = flattened(roots).find(({ key }) => key === selectedNode.value);
  const machine = node?.machine ?? thisMachine;
  const newSession = { ...newSessionAction(machine), disabled: !!node && !node.machine };
  const { events, start, pause, snapshot, finish, view, remove } = sessionActions(
    machine,
    node?.session,
  );
  return (
    <>
      <div class="toolbar" role="toolbar" aria-label="Session">
        <ActionButtons actions={[newHostAction, newSession, events]} />
        <span class="divider" />
        <ActionButtons actions={[start, pause, snapshot, finish]} />
        <span class="divider" />
        <ActionButtons actions={[view, remove]} />
      </div>
      <Tree
        label="Providers and sessions"
        roots={roots}
        selected={selectedNode.value}
        onSelect={(key) => (selectedNode.value = key)}
      />
      {hostProblems.value.map((text) => (
        <Problem key={text} tone="warning">
          {text}
        </Problem>
      ))}
      <section class="properties">
        <h3 class="clip">Properties{node && ` · ${node.label}`}</h3>
        {node ? (
          <Facts label="Properties" facts={node.facts} />
        ) : (
          <p class="muted">
            Select something in the tree. To begin, make a new session and choose its events.
          </p>
        )}
      </section>
    </>
  );
}
