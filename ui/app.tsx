import { render } from 'preact';
import './styles/base.css';

render(<h1>Tracelight</h1>, document.body);
