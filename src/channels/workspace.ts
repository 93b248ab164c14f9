// Where a thread's turns work: in the channel's folder, or for an isolated task, in one of its own.
import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { dirname } from 'node:path'
import { promisify } from 'node:util'
import { brand } from '../definitions/brand.ts'
import { makeFolder } from '../definitions/durable.ts'
import { messageOf } from '../definitions/error.ts'
import { RequestError } from '../runtime/error.ts'
import type { Runtime } from '../runtime/runtime.ts'
import type { Channel } from './channel.ts'
import type { Task } from './task.ts'

/** Two turns may want a folder at once, and git must be asked for it only once. */
const underway = new Map<string, Promise<void>>()

function ownFolder({ services }: Runtime, task: Task): string {
  return services.depot.folderOf('workspaces', task.id)
}

export function isIsolated(task: Task | undefined): task is Task {
  return task?.properties['workspace.mode'] === 'isolated'
}

export function workspaceOf(runtime: Runtime, channel: Channel, task: Task | undefined): string {
  return isIsolated(task) ? ownFolder(runtime, task) : channel.workspace
}

/** Makes the task's own folder, unless it is there. It is never removed: it may hold the only copy. */
export async function isolate(runtime: Runtime, channel: Channel, task: Task): Promise<void> {
  const folder = ownFolder(runtime, task)
  const making =
    underway.get(folder) ??
    make(runtime, channel.workspace, folder, `${brand.command}/${task.id}`).finally(() =>
      underway.delete(folder),
    )
  underway.set(folder, making)
  await making
}

async function make({ services }: Runtime, origin: string, folder: string, branch: string) {
  if (existsSync(folder)) return
  // A checkout would run the repository's hooks, which nobody has approved.
  const git = (...args: string[]) =>
    promisify(execFile)('git', ['-c', 'core.hooksPath=/dev/null', ...args], {
      cwd: origin,
      env: services.environment(),
    })
  const has = (revision: string) =>
    git('rev-parse', '--verify', revision).then(Boolean, () => false)
  if (!(await has('HEAD'))) return makeFolder(folder, 0o700)

  await makeFolder(dirname(folder), 0o700)
  // The branch is there if someone deleted the folder. Its commits are then checked out again.
  const source = (await has(branch)) ? ['--force', folder, branch] : ['-b', branch, folder]
  await git('worktree', 'add', ...source).catch((error: unknown) => {
    throw new RequestError('invalid_request', `git cannot make a worktree: ${messageOf(error)}`)
  })
}
