// The tree that a run is part of: what started it, and what it started.
import { get, path } from '../data/api.ts'
import { PACE, useLive } from '../data/live.ts'
import type { Page, Run } from '../data/shapes.ts'
import { titleOf } from '../format.ts'
import { linkTo, runLink } from '../place.ts'
import { standingOf } from '../ui/badge.tsx'

const CHILDREN_SHOWN = 20
/** Each run's children take a request. The rest of a larger tree is a click away. */
const MOST_REQUESTS = 25

interface Branch {
  run: Run
  children: Branch[]
  /** It has more children than these. */
  cut?: boolean
}

async function treeAround(run: Run, signal: AbortSignal): Promise<Branch[]> {
  let root: Branch = { run, children: [] }
  const lineage = [root]
  while (root.run.parentId) {
    // An ancestor may have been archived or deleted.
    const parent = await get<Run>(path`/runs/${root.run.parentId}`, signal).catch(() => undefined)
    if (!parent) break
    root = { run: parent, children: [root] }
    lineage.unshift(root)
  }

  const branches = [...lineage]
  for (const [index, branch] of branches.entries()) {
    if (index === MOST_REQUESTS) break
    const query = { parentId: branch.run.id, limit: CHILDREN_SHOWN }
    const { items, nextCursor } = await get<Page<Run>>('/runs', signal, query)
    const others = items
      .filter(({ id }) => id !== branch.children[0]?.run.id)
      .map((child) => ({ run: child, children: [] }))
    branch.children = [...branch.children, ...others].sort((a, b) => (a.run.id < b.run.id ? -1 : 1))
    branch.cut = nextCursor !== null
    branches.push(...others)
  }
  return branches
}

export function Family({ run }: { run: Run }) {
  const [root] =
    useLive({
      key: run.id,
      cue: run.status,
      load: (signal) => treeAround(run, signal),
      pause: (all) => (all.every((branch) => branch.run.endedAt) ? PACE.never : PACE.steady),
    }).value ?? []
  if (!root?.children[0]) return null
  return (
    <nav class="card stack tree" aria-label="Related runs">
      <h2>Related runs</h2>
      <ul>
        <Twig branch={root} current={run} />
      </ul>
    </nav>
  )
}

function Twig({ branch: { run, children, cut }, current }: { branch: Branch; current: Run }) {
  const here = run.id === current.id
  const { tone, words } = standingOf(here ? current : run)
  return (
    <li>
      <a class="subject" href={runLink(run.id)} aria-current={here}>
        <span class="line">
          <span class={`dot ${tone}`} />
          <b class="clip">{run.agent}</b>
          <small class="push">{words}</small>
        </span>
        <small class="clip">{titleOf(run)}</small>
      </a>
      {children.length > 0 && (
        <ul>
          {children.map((child) => (
            <Twig key={child.run.id} branch={child} current={current} />
          ))}
          {cut && (
            <li>
              <a href={linkTo(['runs'], { parentId: run.id })}>All of its children</a>
            </li>
          )}
        </ul>
      )}
    </li>
  )
}
