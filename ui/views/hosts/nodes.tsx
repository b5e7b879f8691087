/** The top of the control tree: this machine and each host, with their subsystems. */
import {
  type Host,
  LOCAL,
  SUBSYSTEMS,
  type Subsystem,
  disconnect,
  removeHost,
} from '../../api/hosts';
import { type Machine, thisMachine } from '../../state/control';
import { canTrace, changeHosts, connect, hosts, machineOf } from '../../state/hosts';
import { attempt } from '../../state/notices';
import { type Tool, closeTool, openTool, showTool, tools } from '../../state/tools';
import { type ControlNode, machineNodes, newSessionAction } from '../control/nodes';
import type { Action } from '../kit/action';
import { confirmDeletion, openDialog } from '../kit/dialog';
import { HostDialog } from './dialog';
import { mayDisconnect } from './disconnecting';
import { SUBSYSTEM_LOOKS, hostTitle } from './looks';

const STATE_TONES = { connecting: 'caution', connected: 'good', cut: 'bad' };

export const newHostAction: Action = {
  label: 'New host…',
  icon: 'server',
  run: () => openDialog(<HostDialog />),
};

function toolsNode(machine: Machine, host: string, kind: Tool['kind']): ControlNode {
  const { title, one, icon } = SUBSYSTEM_LOOKS[kind];
  const isMany = one !== title;
  const open = tools.value.filter((tool) => isMany && tool.host === host && tool.kind === kind);
  const label = isMany ? `New ${one.toLowerCase()}` : 'Open';
  return {
    key: `${machine.key}/${kind}`,
    icon,
    label: title,
    actions: [{ label, icon: isMany ? 'plus' : icon, run: () => openTool(host, kind) }],
    facts: [
      ['Host', hostTitle(host)],
      ['Double-click', label],
    ],
    children: open.map((tool) => ({
      key: `${machine.key}/${kind}/${tool.id}`,
      icon,
      label: `${one} ${tool.number}`,
      facts: [['Host', hostTitle(host)]],
      actions: [
        { label: 'Show', icon, run: () => showTool(tool) },
        { label: 'Close', icon: 'close', run: () => closeTool(tool) },
      ],
    })),
  };
}

function tracingNodes(machine: Machine): ControlNode[] {
  const survey = machine.survey.value;
  if (survey.kind === 'ready') return machineNodes(machine, survey.value);
  if (survey.kind === 'loading') return [];
  const facts = [['Failure', survey.reason] as const];
  return [
    {
      key: `${machine.key}/failure`,
      icon: 'warning',
      label: 'Tracing',
      note: survey.reason,
      actions: [],
      facts,
    },
  ];
}

const subsystemNodes = (machine: Machine, subsystems: readonly Subsystem[]) =>
  subsystems.flatMap((name) =>
    name === 'tracing' ? tracingNodes(machine) : toolsNode(machine, machine.host ?? LOCAL, name),
  );

async function askAndDisconnect(name: string): Promise<void> {
  if (await mayDisconnect(name)) await changeHosts(disconnect(name));
}

function hostNode(host: Host): ControlNode {
  const { name, state, facts, problem } = host;
  const machine = machineOf(name);
  const isUp = state === 'connected';
  return {
    key: machine.key,
    machine: canTrace(name) ? machine : undefined,
    icon: 'server',
    label: name,
    note: host.description,
    isDim: state === 'disconnected',
    badge:
      state === 'disconnected'
        ? undefined
        : { text: problem ? 'problem' : state, tone: problem ? 'bad' : STATE_TONES[state] },
    children: isUp ? subsystemNodes(machine, host.subsystems) : [],
    actions: [
      {
        label: 'Connect',
        icon: 'exchange',
        disabled: isUp || state === 'connecting',
        run: () => attempt(connect(name)),
      },
      { ...newSessionAction(machine), disabled: !canTrace(name) },
      { label: 'Settings…', icon: 'sliders', run: () => openDialog(<HostDialog before={host} />) },
      {
        label: 'Disconnect',
        icon: 'close',
        disabled: state === 'disconnected',
        run: () => attempt(askAndDisconnect(name)),
      },
      {
        label: 'Remove…',
        icon: 'trash',
        run: () =>
          confirmDeletion(
            `Remove ${name}?`,
            'Its shells and terminals end. Its sessions and traces stay as they are.',
            () => changeHosts(removeHost(name)),
          ),
      },
    ],
    facts: [
      ['Problem', problem],
      ['State', state],
      ['Address', host.address],
      ['Port', host.port],
      ['User', isUp ? facts?.user : host.user],
      ['Key check', host.verify_key ? 'On' : 'Off'],
      ['Sudo', host.sudo ? 'Yes' : undefined],
      ['Host name', isUp ? facts?.hostname : undefined],
      ['System', isUp ? facts?.system : undefined],
      ['Tracelight', isUp ? facts?.tracelight : undefined],
    ],
  };
}

export const rootNodes = (): ControlNode[] => [
  {
    key: thisMachine.key,
    machine: thisMachine,
    icon: 'computer',
    label: hostTitle(LOCAL),
    children: subsystemNodes(thisMachine, SUBSYSTEMS),
    actions: [newSessionAction(thisMachine), newHostAction],
    facts: [['State', 'Always connected']],
  },
  ...hosts.value.map(hostNode),
];
