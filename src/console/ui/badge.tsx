import type { ComponentChildren } from 'preact'
import type { Run } from '../data/shapes.ts'
import { spoken } from '../format.ts'

export type Tone = 'good' | 'bad' | 'warn' | 'busy' | 'model' | 'tool' | 'plain'

const TONES: Partial<Record<string, Tone>> = {
  completed: 'good',
  ok: 'good',
  running: 'busy',
  failed: 'bad',
  interrupted: 'bad',
  error: 'bad',
  alert: 'bad',
  warn: 'warn',
  responded: 'good',
  done: 'good',
  in_progress: 'busy',
  in_review: 'warn',
  blocked: 'warn',
}

/** The waits that only a person ends. */
const NEEDS: Partial<Record<string, string>> = {
  approval: 'needs approval',
  question: 'needs an answer',
  retries_exhausted: 'out of retries',
  crash_loop: 'crash loop',
  paused: 'paused',
}

export function toneOf(word: string): Tone {
  return TONES[word] ?? 'plain'
}

export function needsPerson({ waiting }: Run): boolean {
  return waiting !== null && waiting.reason in NEEDS
}

export function standingOf({ status, waiting, settled }: Run): { tone: Tone; words: string } {
  if (!waiting) return { tone: toneOf(status), words: status }
  const words = NEEDS[waiting.reason] ?? `waiting: ${spoken(waiting.reason)}`
  return { tone: settled ? 'warn' : 'plain', words }
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>
}

export function RunBadge({ run }: { run: Run }) {
  const { tone, words } = standingOf(run)
  return <Badge tone={tone}>{words}</Badge>
}
