/** From ticks in a table of events to a session's rules, and back. */
import type { Channel, Domain, EventClass, Rule, Session } from '../api/control';
import { literalPattern, matchesPattern } from './pattern';

export interface RuleChange {
  readonly verb: 'enable-event' | 'disable-event';
  readonly members: object;
}

function takes(rule: Rule, { name, kind, level = 0 }: EventClass): boolean {
  const isLevel =
    rule.level === undefined || (rule.level_only ? level === rule.level : level <= rule.level);
  return (
    rule.enabled &&
    rule.kind === kind &&
    isLevel &&
    matchesPattern(rule.pattern, name) &&
    !rule.exclusions.some((exclusion) => matchesPattern(exclusion, name))
  );
}

export const channelsOf = (session: Session, domain: Domain): Channel[] =>
  session.channels.filter((channel) => channel.domain === domain);

export const isRecorded = (channels: readonly Channel[], event: EventClass): boolean =>
  channels.some(({ rules }) => rules.some((rule) => takes(rule, event)));

export const enabling = (
  { domain, name }: Pick<Channel, 'domain' | 'name'>,
  rule: Partial<Rule>,
): RuleChange => ({
  verb: 'enable-event',
  members: { domain, channel: name, rule: { ...rule, enabled: undefined } },
});

export const disabling = ({ domain, name }: Channel, { kind, pattern }: Rule): RuleChange => ({
  verb: 'disable-event',
  members: { domain, channel: name, kind, pattern },
});

/**
 * A rule can only be disabled whole, together with all others of its pattern. So those that took
 * other events too come back, with these events as exclusions.
 */
export function changesToDrop(channel: Channel, events: readonly EventClass[]): RuleChange[] {
  const enabled = channel.rules.filter((rule) => rule.enabled);
  const keyOf = ({ kind, pattern }: Rule) => `${kind} ${pattern}`;
  const droppedBy = (rule: Rule) =>
    events.filter((event) => takes(rule, event)).map(({ name }) => literalPattern(name));
  const affected = new Map(
    enabled.filter((rule) => droppedBy(rule).length).map((rule) => [keyOf(rule), rule]),
  );
  const restored = enabled
    .filter((rule) => affected.has(keyOf(rule)) && !droppedBy(rule).includes(rule.pattern))
    .map((rule) => ({ ...rule, exclusions: [...rule.exclusions, ...droppedBy(rule)] }));
  return [
    ...[...affected.values()].map((rule) => disabling(channel, rule)),
    ...restored.map((rule) => enabling(channel, rule)),
  ];
}
