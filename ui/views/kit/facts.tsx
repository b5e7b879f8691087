import type { ComponentChildren } from 'preact';

export type Fact = readonly [name: string, value: ComponentChildren];

/** Names and values. Those with no value are left out. */
export function Facts({ label, facts }: { label: string; facts: readonly Fact[] }) {
  return (
    <table class="facts" aria-label={label}>
      <tbody>
        {facts
          .filter(([, value]) => value !== undefined && value !== null)
          .map(([name, value], i) => (
            <tr key={i}>
              <th scope="row">{name}</th>
              <td>{value}</td>
            </tr>
          ))}
      </tbody>
    </table>
  );
}

/** Hollow for what a mask hides. */
export const Swatch = ({ color }: { color: string | null }) => (
  <span class={color ? 'swatch' : 'swatch hollow'} style={{ background: color }} />
);
