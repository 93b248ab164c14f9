// Recognises processes across restarts and reboots, and ends a command with all that it started.
import { execFileSync, spawnSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { setTimeout as delay } from 'node:timers/promises'

const GRACE_MS = 2000
const POLL_MS = 20

/** Names one process for good. A pid alone does not: it is used again. */
export interface Identity {
  boot: string
  pid: number
  start: string
}

interface Row {
  pid: number
  parent: number
  group: number
  session?: number
  start: string
}

/** Living processes, or the one with this pid. Zombies are left out: they may never be reaped. */
const list = process.platform === 'linux' ? listFromProc : listFromPs

export function listFromProc(only?: number): Row[] {
  const pids = only === undefined ? readdirSync('/proc').map(Number).filter(Boolean) : [only]
  return pids.flatMap((pid) => {
    let stat: string
    try {
      stat = readFileSync(`/proc/${pid}/stat`, 'latin1')
    } catch (error) {
      // Gone, or hidden because it is someone else's. Any other failure is no proof of death.
      const { code = '' } = error as NodeJS.ErrnoException
      if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(code)) return []
      throw error
    }
    // The name before these fields may itself hold spaces and brackets.
    const [state, parent, group, session, ...rest] = stat
      .slice(stat.lastIndexOf(')') + 2)
      .split(' ')
    if (state === 'Z' || state === 'X') return []
    const start = rest[15] ?? ''
    return { pid, parent: Number(parent), group: Number(group), session: Number(session), start }
  })
}

export function listFromPs(only?: number): Row[] {
  const which = only === undefined ? ['-A'] : ['-p', String(only)]
  const { stdout, error } = spawnSync(
    '/bin/ps',
    [...which, '-o', 'pid=,ppid=,pgid=,stat=,lstart='],
    {
      encoding: 'utf8',
      // The start time is compared as text, so every process must spell it alike.
      env: { LC_ALL: 'C', TZ: 'UTC' },
    },
  )
  if (error) throw error
  return stdout.split('\n').flatMap((line) => {
    const [pid, parent, group, state, ...start] = line.trim().split(/\s+/)
    if (state === undefined || state.startsWith('Z')) return []
    return {
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      start: start.join(' '),
    }
  })
}

let boot: string | undefined

function bootId(): string {
  boot ??=
    process.platform === 'linux'
      ? readFileSync('/proc/sys/kernel/random/boot_id', 'utf8')
      : execFileSync('/usr/sbin/sysctl', ['-n', 'kern.bootsessionuuid'], { encoding: 'utf8' })
  return boot.trim()
}

export function identify(pid: number): Identity | undefined {
  const [row] = list(pid)
  return row && { boot: bootId(), pid, start: row.start }
}

export function isAlive(known: Identity): boolean {
  return known.boot === bootId() && list(known.pid)[0]?.start === known.start
}

/**
 * Ends a session leader and its family: TERM, then KILL for what is left after the grace.
 * Only a living leader proves that its number still means this family.
 */
export async function endFamily(leader: Identity): Promise<void> {
  if (!isAlive(leader)) return
  let family = familyOf(leader.pid, [])
  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    // Whole groups, so that a child forked since the listing is not missed.
    for (const group of new Set(family.map((row) => row.group))) signalGroup(group, signal)
    const deadline = performance.now() + GRACE_MS
    while (family.length > 0 && performance.now() < deadline) {
      await delay(POLL_MS)
      family = familyOf(leader.pid, family)
    }
  }
}

/**
 * The leader's group is not enough: `timeout` and job control start groups of their own, and
 * `setsid` a session. Members that are `known` stay members when their parent dies.
 */
function familyOf(leader: number, known: Row[]): Row[] {
  const all = list()
  const starts = new Map(known.map((row) => [row.pid, row.start]))
  const family = new Set(
    all.filter(
      (row) => row.group === leader || row.session === leader || starts.get(row.pid) === row.start,
    ),
  )
  for (const member of family) {
    for (const row of all) if (row.parent === member.pid) family.add(row)
  }
  return [...family]
}

function signalGroup(group: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-group, signal)
  } catch {
    // It has just ended, or it runs as another user: either way there is nothing more to do.
  }
}
