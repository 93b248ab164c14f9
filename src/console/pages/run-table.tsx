import type { Run } from '../data/shapes.ts'
import { duration, elapsed, exact, headline, money, rounded, titleOf } from '../format.ts'
import { runLink } from '../place.ts'
import { RunBadge } from '../ui/badge.tsx'
import { When } from '../ui/text.tsx'

export function RunTable({ runs }: { runs: Run[] }) {
  return (
    <div class="card flush runs">
      <div class="row heading" aria-hidden="true">
        <span>Status</span>
        <span>Run</span>
        <span class="figure">Iterations</span>
        <span class="figure">Tokens</span>
        <span class="figure">Cost</span>
        <span class="figure">Duration</span>
        <span class="end">Created</span>
      </div>
      {runs.map((run) => (
        <RunRow key={run.id} run={run} />
      ))}
    </div>
  )
}

function RunRow({ run }: { run: Run }) {
  const { input, output, cost } = run.tokenUsage
  return (
    <a class="row" href={runLink(run.id)}>
      <span>
        <RunBadge run={run} />
      </span>
      <span class="subject">
        <span class="clip">{titleOf(run)}</span>
        <small class="clip">
          {[run.agent, run.mode, ...run.tags.map((tag) => `#${tag}`)].join(' · ')}
          {run.error && <span class="toned bad"> · {headline(run.error.message)}</span>}
        </small>
      </span>
      <span class="figure">{exact(run.iterations)}</span>
      <span class="figure">{rounded(input + output)}</span>
      <span class="figure">{money(cost)}</span>
      <span class="figure">
        {run.startedAt ? duration(elapsed(run.startedAt, run.endedAt)) : '–'}
      </span>
      <span class="end muted">
        <When at={run.createdAt} />
      </span>
    </a>
  )
}
