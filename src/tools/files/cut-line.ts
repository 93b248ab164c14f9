const LONGEST_KEY = 256

/** Ends a line that was cut short. Its last word goes too: half a key would escape redaction. */
export function markCut(start: string): string {
  const tail = start.slice(-LONGEST_KEY).replace(/[!-~]+$/, '')
  return `${start.slice(0, -LONGEST_KEY)}${tail} [line cut]`
}
