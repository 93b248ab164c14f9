// Replaces a file's content exactly once per call, wherever a crash or a power cut falls.
//
//   1. Stage the new content beside the target, under a name made from the call's key.
//   2. Store a receipt, holding the result, in the call's spool.
//   3. Rename the staged file over the target.
//
// Each step is on disk before the next begins. The rename both makes the change and removes the
// staged file, so a receipt with no staged file means done, whatever has happened to the target
// since. In any other state nothing was changed, and the call starts over on the present content.
import { hash } from 'node:crypto'
import { constants, type BigIntStats } from 'node:fs'
import * as fs from 'node:fs/promises'
import { basename, dirname, join, resolve } from 'node:path'
import { makeFolder, syncFolder, writeSynced } from '../../definitions/durable.ts'
import type { Call } from '../tool.ts'
import { assertAllowed, ifMissing, openFile } from './paths.ts'

const MAX_BYTES = 64 * 1024 * 1024
const MAX_LINKS = 40
const MAX_ATTEMPTS = 3

/** Works out the new content from the present one. It may be called again, so it has no effects. */
export type Change = (current: Buffer | undefined) => { content: string; result: string }

interface Receipt {
  target: string
  /** The version of the target that the change was made from. */
  base: string | null
  result: string
}

export async function rewrite(path: string, call: Call, change: Change): Promise<string> {
  const earlier = await recover(call)
  if (earlier !== undefined) return earlier
  assertAllowed(path, call)
  const target = await followLinks(path)
  return inTurn(target, async () => {
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      call.signal.throwIfAborted()
      const result = await replace(target, call, change)
      if (result !== undefined) return result
    }
    throw new Error(`Another program keeps changing ${path}. Try again when it has finished.`)
  })
}

/** The result of an earlier attempt that took effect. One that did not is cleared away. */
async function recover(call: Call): Promise<string | undefined> {
  const stored = await fs.readFile(receiptPath(call), 'utf8').catch(ifMissing)
  if (stored === undefined) return undefined
  const { target, base, result } = JSON.parse(stored) as Receipt
  const stillStaged = await fs.lstat(stagedPath(target, call)).catch(ifMissing)
  // A `git clean` also removes a staged file, but it leaves the very same target in place.
  const untouched = base !== null && base === (await versionAt(target))
  if (stillStaged || untouched) {
    await abandon(target, call)
    return undefined
  }
  await syncFolder(dirname(target)).catch(ifMissing)
  return result
}

/** One attempt. Gives `undefined`, having changed nothing, if another program wrote meanwhile. */
async function replace(target: string, call: Call, change: Change): Promise<string | undefined> {
  const current = await load(target, call)
  const { content, result } = change(current?.bytes)
  if (!content.isWellFormed()) {
    throw new Error('The text holds half of a surrogate pair. Send whole characters.')
  }
  const base = versionOf(current?.stats)
  let renamed = false
  try {
    await stage(stagedPath(target, call), content, current?.stats)
    await storeReceipt({ target, base, result }, call)
    if (base !== (await versionAt(target))) return undefined
    await fs.rename(stagedPath(target, call), target)
    renamed = true
  } finally {
    if (!renamed) await abandon(target, call)
  }
  await syncFolder(dirname(target))
  return result
}

async function load(target: string, call: Call) {
  const opened = await openFile(target, call)
  if (!opened) return undefined
  const { file, stats } = opened
  try {
    if (stats.size > MAX_BYTES) throw new Error(`${target} is over 64 MB. Change it with bash.`)
    // A rename needs only the folder's permission, and would walk past the file's own.
    await fs.access(target, constants.W_OK).catch(() => {
      throw new Error(`${target} is read-only. Write to another path, or have it made writable.`)
    })
    return { bytes: await file.readFile(), stats }
  } finally {
    await file.close()
  }
}

async function stage(path: string, content: string, like: BigIntStats | undefined): Promise<void> {
  await makeFolder(dirname(path))
  await fs.rm(path, { force: true })
  const file = await fs.open(path, 'wx', like ? 0o600 : 0o666)
  try {
    await file.writeFile(content)
    if (like) {
      // Only root may give a file away, but a member may keep its group. Either clears setuid,
      // so the mode comes last.
      await file
        .chown(Number(like.uid), Number(like.gid))
        .catch(() => file.chown(-1, Number(like.gid)))
        .catch(() => undefined)
      await file.chmod(Number(like.mode) & 0o7777)
    }
    await file.sync()
  } finally {
    await file.close()
  }
  await syncFolder(dirname(path))
}

async function storeReceipt(receipt: Receipt, call: Call): Promise<void> {
  const draft = `${receiptPath(call)}.draft`
  await makeFolder(call.spool, 0o700)
  await writeSynced(draft, JSON.stringify(receipt))
  await fs.rename(draft, receiptPath(call))
  await syncFolder(call.spool)
}

/** The receipt goes first: left without its staged file, it would say done. */
async function abandon(target: string, call: Call): Promise<void> {
  await fs.rm(receiptPath(call), { force: true })
  await syncFolder(call.spool).catch(ifMissing)
  await fs.rm(stagedPath(target, call), { force: true })
}

function receiptPath(call: Call): string {
  return join(call.spool, 'receipt')
}

function stagedPath(target: string, call: Call): string {
  const name = hash('sha256', call.key).slice(0, 24)
  return join(dirname(target), `.${name}.staged`)
}

function versionOf(stats: BigIntStats | undefined): string | null {
  return stats ? `${stats.ino}:${stats.size}:${stats.ctimeNs}` : null
}

async function versionAt(path: string): Promise<string | null> {
  return versionOf(await fs.stat(path, { bigint: true }).catch(ifMissing))
}

/** Like `realpath`, but the file, its folders and a link's target need not exist yet. */
async function followLinks(path: string, followed = 0): Promise<string> {
  if (followed > MAX_LINKS) throw new Error(`${path} is a loop of links. Write to another path.`)
  const real = await fs.realpath(path).catch(ifMissing)
  if (real !== undefined) return real
  const folder = await followLinks(dirname(path), followed)
  const entry = join(folder, basename(path))
  const stats = await fs.lstat(entry).catch(ifMissing)
  if (!stats?.isSymbolicLink()) return entry
  return followLinks(resolve(folder, await fs.readlink(entry)), followed + 1)
}

/** The last change in line for each file, so that none starts from content about to be replaced. */
const queues = new Map<string, Promise<unknown>>()

async function inTurn<T>(target: string, work: () => Promise<T>): Promise<T> {
  const turn = (queues.get(target) ?? Promise.resolve()).then(work, work)
  queues.set(target, turn)
  try {
    return await turn
  } finally {
    if (queues.get(target) === turn) queues.delete(target)
  }
}
