import { withoutLastWord } from '../../policy/secrets.ts'

/** Ends a line that was cut short. */
export function markCut(start: string): string {
  return `${withoutLastWord(start)} [line cut]`
}
