import inter from '@fontsource-variable/inter/files/inter-latin-wght-normal.woff2';
import { render } from 'preact';
import { keepViewInAddress } from './state/address';
import { keepLibraryLoaded } from './state/experiment';
import { reportOwnFaults } from './state/notices';
import { keepTilesLoaded } from './state/tiles';
import { listenForShortcuts } from './views/shortcuts';
import { Shell } from './views/shell';
import './styles/base.css';
import './styles/overlays.css';
import './styles/shell.css';
import './styles/side.css';
import './styles/timeline.css';
import './styles/drawer.css';
import './styles/why.css';
import './styles/compare.css';
import '@xterm/xterm/css/xterm.css';
import './styles/hosts.css';
import './styles/query.css';

reportOwnFaults();
keepViewInAddress();
keepTilesLoaded();
keepLibraryLoaded();
listenForShortcuts();

// A canvas is not redrawn when a font arrives, so the font comes first.
const font = new FontFace('Inter', inter, { weight: '100 900' });
document.fonts.add(font);
void font.load().finally(() => render(<Shell />, document.body));
