import { signal } from '@preact/signals';
import type { EventPage, TraceEvent } from '../api/traces';
import { reasonOf } from './resource';

const PAGE_SIZE = 100;
const PAGES_KEPT = 10;

type Fetch = (part: { cursor?: string; limit: number }, signal: AbortSignal) => Promise<EventPage>;

/**
 * The answers to one query of the event table, fetched as the user scrolls. Of pages far from the
 * screen only the cursor is kept, so memory does not grow with the distance scrolled.
 */
export class EventPages {
  /** Those found so far. */
  readonly count = signal(0);
  readonly isExhausted = signal(false);
  readonly failure = signal<string | undefined>(undefined);
  /** How far a slow search has come. */
  readonly reachedNs = signal<number | undefined>(undefined);
  private readonly pages = signal<ReadonlyMap<number, readonly TraceEvent[]>>(new Map());
  private readonly cursors: (string | undefined)[] = [undefined];
  private readonly request = new AbortController();
  private isLoading = false;

  constructor(private readonly fetch: Fetch) {}

  at(index: number): TraceEvent | undefined {
    return this.pages.value.get(Math.floor(index / PAGE_SIZE))?.[index % PAGE_SIZE];
  }

  /** Starts on one page that these rows lack. Call it again whenever the signals change. */
  need(first: number, end: number): void {
    const last = Math.min(Math.floor(end / PAGE_SIZE), this.cursors.length - 1);
    for (let page = Math.floor(first / PAGE_SIZE); page <= last; page++)
      if (!this.pages.value.has(page) && !this.isLoading && !this.failure.value)
        void this.load(page);
  }

  close(): void {
    this.request.abort();
  }

  private async load(page: number): Promise<void> {
    const events: TraceEvent[] = [];
    let cursor = this.cursors[page];
    this.isLoading = true;
    try {
      do {
        const answer = await this.fetch(
          { cursor, limit: PAGE_SIZE - events.length },
          this.request.signal,
        );
        events.push(...answer.events);
        cursor = answer.next;
        const near = [...this.pages.value].filter(
          ([other]) => Math.abs(other - page) <= PAGES_KEPT / 2,
        );
        this.pages.value = new Map([...near, [page, events]]);
        this.count.value = Math.max(this.count.value, page * PAGE_SIZE + events.length);
        this.reachedNs.value = answer.reached;
      } while (cursor !== undefined && events.length < PAGE_SIZE);
      if (cursor === undefined) this.isExhausted.value = true;
      else this.cursors[page + 1] = cursor;
    } catch (error) {
      this.failure.value = reasonOf(error);
    }
    this.isLoading = false;
  }
}
