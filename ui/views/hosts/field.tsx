import { useId } from 'preact/hooks';
import { LOCAL } from '../../api/hosts';
import { connect, hosts, isConnected } from '../../state/hosts';
import { attempt } from '../../state/notices';
import { hostTitle } from './looks';

/** Choosing a host connects to it, so that it can be browsed. This machine is `undefined`. */
export function HostField(props: { value?: string; onChange: (host?: string) => void }) {
  const id = useId();
  const names = new Set([LOCAL, ...hosts.value.map(({ name }) => name), props.value ?? LOCAL]);
  if (names.size === 1) return null;
  function choose(name: string) {
    props.onChange(name === LOCAL ? undefined : name);
    if (name !== LOCAL && !isConnected(name)) attempt(connect(name));
  }
  return (
    <div class="field">
      <label for={id}>Host</label>
      <select
        id={id}
        value={props.value ?? LOCAL}
        onChange={(event) => choose(event.currentTarget.value)}
      >
        {[...names].map((name) => (
          <option key={name} value={name}>
            {hostTitle(name)}
          </option>
        ))}
      </select>
    </div>
  );
}
