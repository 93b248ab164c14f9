// A list of a run that only grows, such as its steps. Each item is fetched once.
import { get } from './api.ts'
import { PACE, useLive, type Live } from './live.ts'
import type { Page, Run } from './shapes.ts'

export interface Feed<Sum> {
  sum: Sum
  cursor: number
  pages: number
  /** The server has more than has been read. */
  behind: boolean
}

interface Reading<Item, Sum> {
  empty: Sum
  /** Returns a new sum, and leaves the old one as it is. */
  add(this: void, sum: Sum, items: Item[]): Sum
  after?: number
  pageSize?: number
  /** It stops after so many pages, if more are left. */
  mostPages?: number
}

/** Drawing takes longer than reading, so after the first page, this many are read for each drawing. */
const PAGES_AT_ONCE = 10

export function paceOf({ status, endedAt }: Run): number {
  if (endedAt) return PACE.never
  return status === 'waiting' ? PACE.steady : PACE.brisk
}

export function useFeed<Item extends { seq: number }, Sum>(
  run: Run,
  url: string,
  { empty, add, after = 0, pageSize = 1000, mostPages = Infinity }: Reading<Item, Sum>,
): Live<Feed<Sum>> {
  const full = ({ behind, pages }: Feed<Sum>) => behind && pages >= mostPages

  async function readOn(feed: Feed<Sum>, signal: AbortSignal): Promise<Feed<Sum>> {
    const query = { cursor: feed.cursor, limit: pageSize }
    const { items, nextCursor } = await get<Page<Item>>(url, signal, query)
    const behind = nextCursor !== null
    return {
      sum: items.length > 0 ? add(feed.sum, items) : feed.sum,
      cursor: items.at(-1)?.seq ?? feed.cursor,
      pages: feed.pages + Number(behind),
      behind,
    }
  }

  return useLive<Feed<Sum>>({
    key: `${url} ${after}`,
    // A run's last items are stored with its end, so one more read after that has them all.
    cue: `${run.status} ${run.waiting?.id} ${mostPages}`,
    async load(signal, previous) {
      if (!previous) return readOn({ sum: empty, cursor: after, pages: 0, behind: false }, signal)
      let feed = previous
      for (let count = 0; count < PAGES_AT_ONCE && !full(feed); count++) {
        feed = await readOn(feed, signal)
        if (!feed.behind) break
      }
      return feed
    },
    pause: (feed) => (full(feed) ? PACE.never : feed.behind ? 0 : paceOf(run)),
  })
}

/** Keeps the items as they come. */
export function asList<Item>(): Reading<Item, Item[]> {
  return { empty: [], add: (list, items) => list.concat(items) }
}
