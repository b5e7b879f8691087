import type { ComponentType } from 'preact';
import { useEffect } from 'preact/hooks';
import { type SidePane, sidePane, sideWidthPx } from '../state/shell';
import { connectionProblem, trace, traceId, traces } from '../state/traces';
import { ControlPane } from './control/pane';
import { Drawer } from './drawer/drawer';
import { acceptInstruments } from './experiment/instruments';
import { ExperimentPane } from './experiment/pane';
import { Header } from './header';
import { Questions } from './hosts/questions';
import { DialogHost } from './kit/dialog';
import { MenuHost } from './kit/menu';
import { Splitter } from './kit/splitter';
import { Loading, Notices, Problem } from './kit/status';
import { ProjectsPane } from './projects/pane';
import { Timeline } from './timeline/timeline';
import { Welcome } from './welcome';

const PANES: Record<SidePane, ComponentType> = {
  experiment: ExperimentPane,
  sessions: ControlPane,
  projects: ProjectsPane,
};

function Side() {
  if (!sidePane.value) return null;
  const Pane = PANES[sidePane.value];
  return (
    <>
      <aside class="side" style={{ width: sideWidthPx.value }}>
        <Pane />
      </aside>
      <Splitter label="Width of the side pane" pane="left" sizePx={sideWidthPx} leastPx={240} />
    </>
  );
}

function Stage() {
  const isKnown = traces.value !== undefined;
  const name = trace.value?.name;
  useEffect(() => {
    document.title = name ? `${name} · Tracelight` : 'Tracelight';
  }, [name]);
  useEffect(() => {
    if (isKnown && !name) sidePane.value ??= 'experiment';
  }, [isKnown]);
  if (!isKnown) return connectionProblem.value ? null : <Loading />;
  return traceId.value === undefined ? <Welcome /> : <Timeline />;
}

export function Shell() {
  return (
    <>
      <Header />
      {connectionProblem.value && <Problem>{connectionProblem.value}</Problem>}
      <div class="workspace">
        <Side />
        <main class="column" {...acceptInstruments}>
          <Stage />
          <Drawer />
        </main>
      </div>
      <DialogHost />
      <Questions />
      <MenuHost />
      <Notices />
    </>
  );
}
