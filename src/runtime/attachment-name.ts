import { slice } from '../context/excerpt.ts'
import type { Attachment } from './requests.ts'

const LONGEST_NAME = 60

/** Only a last path segment, of harmless characters, and never hidden. */
export function nameOf({ filename, url }: Attachment): string {
  const given = filename ?? URL.parse(url ?? '')?.pathname ?? ''
  const last = (given.split(/[/\\]/).at(-1) ?? '').replace(/[^\p{L}\p{N}._-]+/gu, '_')
  const end = slice(last, Math.max(0, last.length - LONGEST_NAME), last.length)
  return end.replace(/^\.+/, '') || 'attachment'
}
