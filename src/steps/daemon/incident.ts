// One page for each incident, and word when it clears. Code decides this, never the model's wording.

export interface Incident {
  since: number
  /** What the model reported, if it did. */
  reported?: string
  /** Why the check itself is not working, if it is not. */
  broken?: { cause: string; text: string; at: number; unseen?: boolean }
}

/** A fault that skipped ticks have hidden for this long has presumably been over in between. */
const FORGOTTEN_MS = 60 * 60_000

export type Finding =
  | { kind: 'ok' }
  | { kind: 'alert'; text: string; isNew: boolean }
  | { kind: 'broken'; cause: string; text: string }
  /** The tick found nothing to ask the model about. That shows only that these causes are gone. */
  | { kind: 'skipped'; cures: string[] }

export interface Notice {
  kind: 'alert' | 'recovered'
  text: string
}

export function textOf({ reported, broken }: Incident): string {
  return reported ?? broken?.text ?? ''
}

export function afterFinding(
  incident: Incident | undefined,
  finding: Finding,
  now: number,
): { incident?: Incident; notice?: Notice } {
  const since = incident?.since ?? now
  switch (finding.kind) {
    case 'ok':
      return incident
        ? { notice: { kind: 'recovered', text: `Recovered from: ${textOf(incident)}` } }
        : {}
    case 'alert': {
      const { text, isNew } = finding
      const known = incident?.reported !== undefined && (!isNew || text === incident.reported)
      if (known) return { incident: { since, reported: incident.reported } }
      return { incident: { since, reported: text }, notice: { kind: 'alert', text } }
    }
    case 'broken': {
      const { cause, text } = finding
      const before = incident?.broken
      const known = before?.cause === cause && !(before.unseen && now - before.at >= FORGOTTEN_MS)
      const broken = { cause, text: known ? before.text : text, at: now }
      return {
        incident: { ...incident, since, broken },
        notice: known ? undefined : { kind: 'alert', text },
      }
    }
    case 'skipped':
      if (!incident?.broken) return { incident }
      if (!finding.cures.includes(incident.broken.cause)) {
        return { incident: { ...incident, broken: { ...incident.broken, unseen: true } } }
      }
      if (incident.reported === undefined) return afterFinding(incident, { kind: 'ok' }, now)
      return { incident: { since, reported: incident.reported } }
  }
}
