// How full the context was, and what was spent, iteration by iteration.
import { useMemo, useState } from 'preact/hooks'
import { exact, money, percent, rounded } from '../format.ts'
import { go, linkWith } from '../place.ts'
import type { Call } from './history.ts'

const MOST_BARS = 120
/** A short run's bars are as narrow as if it had this many. */
const FEWEST_SLOTS = 16

/** Neighbouring calls, when there are too many for a bar each. */
interface Bar {
  /** The one with the fullest context. */
  peak: Call
  label: string
  /** Cost, or without a price, output tokens. */
  spent: number
  changed: boolean
}

function barsOf(calls: Call[], priced: boolean): Bar[] {
  const size = Math.ceil(calls.length / MOST_BARS)
  return Array.from({ length: Math.ceil(calls.length / size) }, (_, index) => {
    const group = calls.slice(index * size, (index + 1) * size)
    const [from = 0, to = 0] = [group[0]?.iteration, group.at(-1)?.iteration]
    const total = group.reduce(
      (sum, { usage }) => sum + (priced ? (usage.cost ?? 0) : usage.output),
      0,
    )
    return {
      peak: group.reduce((most, call) => (call.usage.input > most.usage.input ? call : most)),
      label: from === to ? `iteration ${exact(from)}` : `iterations ${exact(from)}–${exact(to)}`,
      spent: total / group.length,
      changed: group.some(({ step }) => step.detail.changed),
    }
  })
}

export function Plots({ calls }: { calls: Call[] }) {
  const priced = calls.some(({ usage }) => usage.cost !== null)
  const bars = useMemo(() => barsOf(calls, priced), [calls])
  const [pointed, point] = useState<number>()
  const bar = bars.at(pointed ?? -1)
  if (!bar) return null

  const { usage, step } = bar.peak
  const { window } = step.detail
  const fullest = Math.max(...bars.map(({ peak }) => peak.usage.input))
  const widest = Math.max(...bars.map(({ peak }) => peak.step.detail.window ?? 0))
  // Against the whole window, a small context would be a flat line.
  const ceiling = widest > fullest && widest < fullest * 4 ? widest : fullest
  const dearest = Math.max(...bars.map(({ spent }) => spent))
  const spending = priced ? money : rounded
  const shared = { bars, pointed, point }
  return (
    <section class="card plots">
      <Plot
        {...shared}
        title="Context"
        reading={`${rounded(usage.input)} tokens${window ? `, ${percent(usage.input, window)} of the window` : ''}`}
        ceiling={rounded(ceiling)}
        heights={({ peak }) => [peak.usage.input / ceiling, peak.usage.cache / ceiling]}
        tone="model"
      />
      <Plot
        {...shared}
        title={priced ? 'Cost' : 'Output tokens'}
        reading={`${spending(bar.spent)} ${calls.length > bars.length ? 'each in' : 'in'} ${bar.label}`}
        ceiling={spending(dearest)}
        heights={({ spent }) => [spent / dearest, 0]}
        tone="tool"
      />
      <p class="legend">
        <span class="model">new input</span>
        <span class="model faint">cached input</span>
        <span class="warn">the cached prefix changed</span>
      </p>
    </section>
  )
}

interface PlotProps {
  title: string
  reading: string
  ceiling: string
  tone: string
  bars: Bar[]
  /** From 0 to 1: the whole bar, and its faint lower part. */
  heights(this: void, bar: Bar): [number, number]
  pointed: number | undefined
  point(this: void, index: number | undefined): void
}

function Plot({ title, reading, ceiling, tone, bars, heights, pointed, point }: PlotProps) {
  return (
    <figure class={tone}>
      <figcaption class="line">
        <h2>{title}</h2>
        <span class="muted clip push">{reading}</span>
      </figcaption>
      <small>{ceiling}</small>
      <svg
        viewBox={`0 0 ${Math.max(bars.length, FEWEST_SLOTS)} 1.08`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${title} by iteration`}
        onPointerLeave={() => point(undefined)}
      >
        {bars.map((bar, index) => {
          const [whole, faint] = heights(bar).map((height) => height || 0) as [number, number]
          const column = { x: index + 0.12, width: 0.76 }
          return (
            <g
              key={index}
              class={index === pointed ? 'pointed' : undefined}
              onPointerEnter={() => point(index)}
              onClick={() => go(linkWith({ step: bar.peak.step.seq }))}
            >
              <rect class="slot" x={index} width={1} height={1.08} />
              <rect {...column} y={1 - whole} height={Math.max(0, whole - faint)} />
              <rect {...column} class="faint" y={1 - faint} height={faint} />
              {bar.changed && <rect {...column} class="warn" y={1.03} height={0.05} />}
            </g>
          )
        })}
      </svg>
    </figure>
  )
}
