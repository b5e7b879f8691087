import { useEffect } from 'preact/hooks';
import { type Survey, selectedNode, thisMachine } from '../../state/control';
import { ActionButtons } from '../kit/action';
import { Facts } from '../kit/facts';
import { Loaded } from '../kit/status';
import { Tree } from '../kit/tree';
import { type ControlNode, machineNodes, newSessionAction, sessionActions } from './nodes';

const flattened = (nodes: readonly ControlNode[]): ControlNode[] =>
  nodes.flatMap((node) => [node, ...flattened(node.children ?? [])]);

function Control(known: Survey) {
  const roots = machineNodes(thisMachine, known);
  const node = flattened(roots).find(({ key }) => key === selectedNode.value);
  const { events, start, pause, snapshot, finish, view, remove } = sessionActions(
    thisMachine,
    node?.session,
  );
  return (
    <>
      <div class="toolbar" role="toolbar" aria-label="Session">
        <ActionButtons actions={[newSessionAction(thisMachine), events]} />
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

export function ControlPane() {
  useEffect(() => void thisMachine.refresh(), []);
  return <Loaded from={thisMachine.survey.value}>{(known) => <Control {...known} />}</Loaded>;
}
