/** A channel's settings as the user types them. */
import type { Channel, ChannelEdit } from '../api/control';
import { parseSize } from './format';

export interface ChannelForm {
  readonly enabled: boolean;
  readonly overwrite: boolean;
  readonly count: string;
  readonly size: string;
  /** In milliseconds; empty for the default. */
  readonly timer: string;
}

export const formOf = (channel: Channel): ChannelForm => ({
  enabled: channel.enabled,
  overwrite: channel.overwrite,
  count: String(channel.subbuf_count),
  size:
    channel.subbuf_size % 2 ** 20
      ? `${channel.subbuf_size / 1024}k`
      : `${channel.subbuf_size / 2 ** 20}M`,
  timer: channel.flush_interval_ns ? String(channel.flush_interval_ns / 1e6) : '',
});

/** Only what differs from the channel. Throws, for the user, if a number cannot be read. */
export function editOf(channel: Channel, form: ChannelForm): ChannelEdit {
  const { name, domain } = channel;
  const checked = (value: number | undefined, text: string, expected: string) => {
    if (value !== undefined && Number.isSafeInteger(value) && value >= 0) return value;
    throw new Error(`Channel ${name}: “${text}” is not ${expected}.`);
  };
  const wanted = {
    enabled: form.enabled,
    overwrite: form.overwrite,
    subbuf_count: checked(Number(form.count) || undefined, form.count, 'a number of sub-buffers'),
    subbuf_size: checked(parseSize(form.size), form.size, 'a size, such as 4096 or 512k'),
    flush_interval_ns: checked(
      Math.round(Number(form.timer) * 1e6),
      form.timer,
      'a number of milliseconds',
    ),
  };
  const changed = Object.entries(wanted).filter(
    ([key, value]) => value !== channel[key as keyof Channel],
  );
  return { name, domain, ...Object.fromEntries(changed) };
}
