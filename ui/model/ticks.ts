import { formatInstant, timeUnitFor } from './format';
import type { Viewport } from './viewport';

const LEAST_GAP_PX = 96;

export interface Ruler {
  /** What the labels count from: "" for the start of the trace. */
  readonly base: string;
  readonly ticks: readonly { readonly px: number; readonly label: string }[];
}

/** The least of 1, 2, 5, 10, 20... that is at least `value`. */
export function roundUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((step) => step * power >= value) ?? 10);
}

/** Deep in a zoom the digits that all ticks share move to `base`, so that labels stay short. */
export function rulerFor(view: Viewport): Ruler {
  const stepNs = roundUp(Math.max(1, view.nsPerPx * LEAST_GAP_PX));
  const [unitNs, unit] = timeUnitFor(stepNs * 10);
  const baseStepNs = unitNs === 1e9 ? Infinity : unitNs * 1000;
  const baseNs = view.startNs < 10 * baseStepNs ? 0 : view.startNs - (view.startNs % baseStepNs);
  const decimals = stepNs < unitNs ? 1 : 0;
  const ticks = [];
  for (let ns = Math.ceil(view.startNs / stepNs) * stepNs; ns < view.endNs; ns += stepNs) {
    const label = `${baseNs ? '+' : ''}${((ns - baseNs) / unitNs).toFixed(decimals)} ${unit}`;
    ticks.push({ px: Math.round(view.toPx(ns)), label });
  }
  return { base: baseNs ? formatInstant(baseNs).replace(/(\.000)?( 000)* s$/, ' s') : '', ticks };
}
