import { distance } from 'fastest-levenshtein'

/** `baseUrl`, `base-url` and `BASE_URL` are all attempts at one name. */
function plain(name: string): string {
  return name.toLowerCase().replace(/[-_\s]/g, '')
}

function sorted(name: string): string {
  return name.split('').sort().join('')
}

/** The candidate that `name` was probably meant to be, if any is close enough to suggest. */
export function nearest(name: string, candidates: Iterable<string>): string | undefined {
  const typed = plain(name.slice(0, 200))
  let best: { candidate: string; edits: number } | undefined
  for (const candidate of candidates) {
    const meant = plain(candidate)
    // Two swapped letters count as two edits, but are the likeliest slip of all.
    const edits = distance(typed, meant) - (sorted(typed) === sorted(meant) ? 0.5 : 0)
    const shorter = Math.min(typed.length, meant.length)
    const mistyped = edits < shorter && edits <= Math.max(2, typed.length / 3)
    const abridged = shorter >= 3 && (meant.includes(typed) || typed.includes(meant))
    if ((mistyped || abridged) && (!best || edits < best.edits)) best = { candidate, edits }
  }
  return best?.candidate
}
