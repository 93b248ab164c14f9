// Stops a write at each of its file operations in turn, then runs the same call again.
import { appendFileSync, readdirSync, rmSync } from 'node:fs'
import { basename } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import { editFile } from '../../src/tools/files/edit-file.ts'
import { writeFile } from '../../src/tools/files/write-file.ts'
import { sandbox } from './sandbox.ts'

const disk = vi.hoisted(() => ({ before: (_operation: string, _path: string): void => undefined }))

vi.mock('node:fs/promises', async (original) => {
  const real = await original<typeof import('node:fs/promises')>()
  const watched =
    <A extends unknown[], R>(name: string, act: (...args: A) => Promise<R>, path?: string) =>
    async (...args: A) => {
      disk.before(name, path ?? String(args[0]))
      return act(...args)
    }
  return {
    ...real,
    mkdir: watched('mkdir', real.mkdir),
    rename: watched('rename', real.rename),
    rm: watched('rm', real.rm),
    async open(path: string, flags: string | number, mode?: number) {
      const file = await watched('open', real.open)(path, flags, mode)
      file.writeFile = watched('write', file.writeFile.bind(file), path)
      file.sync = watched('sync', async () => undefined, path)
      return file
    },
  }
})

const healthy = disk.before
afterEach(() => void (disk.before = healthy))

/** From the nth operation on, none reaches the disk, so no clean-up does either. */
async function crashes(n: number, work: () => Promise<unknown>): Promise<boolean> {
  let left = n
  disk.before = () => {
    if (--left < 0) throw new Error('crash')
  }
  await work().catch(() => undefined)
  disk.before = healthy
  return left < 0
}

const args = { path: 'f', old_string: 'one', new_string: 'one more' }

test.each(['nothing', 'another writer', 'a clean-up', 'a second crash'])(
  'an edit has one effect wherever it crashes, with %s before the rerun',
  async (between) => {
    let n = 0
    for (let crashed = true; crashed; n++) {
      const box = sandbox({ f: 'one\n' })
      const call = box.call()
      crashed = await crashes(n, () => editFile.run(args, call))
      expect(['one\n', 'one more\n']).toContain(box.read('f'))

      const tail = between === 'another writer' ? 'theirs\n' : ''
      if (tail) appendFileSync(box.path('f'), tail)
      if (between === 'a second crash') await crashes(n % 5, () => editFile.run(args, call))
      if (between === 'a clean-up') {
        for (const name of readdirSync(box.workspace)) if (name !== 'f') rmSync(box.path(name))
      }

      expect(await editFile.run(args, call)).toBe('Edited f in 1 place.')
      expect(box.read('f')).toBe(`one more\n${tail}`)
      expect(readdirSync(box.workspace)).toEqual(['f'])
    }
    expect(n).toBeGreaterThan(15)
  },
)

test('a rerun of a write that took effect leaves later work alone', async () => {
  const box = sandbox()
  const call = box.call()
  const result = await writeFile.run({ path: 'f', content: 'mine' }, call)
  box.write('f', 'theirs')
  expect(await writeFile.run({ path: 'f', content: 'mine' }, call)).toBe(result)
  expect(box.read('f')).toBe('theirs')
})

test('each step is on disk before the next, so a power cut is no worse than a crash', async () => {
  const box = sandbox({ f: 'one' })
  const steps: string[] = []
  disk.before = (operation, path) => {
    const name = path === box.root ? 'root' : basename(path).replace(/.*\.staged/, 'staged')
    if (operation === 'sync' || operation === 'rename') steps.push(`${operation} ${name}`)
  }
  await box.run(editFile, args)
  expect(steps).toEqual([
    'sync staged',
    'sync work space',
    'sync spool',
    'sync root',
    'sync receipt.draft',
    'rename receipt.draft',
    'sync call-1',
    'rename staged',
    'sync work space',
  ])
})

test('keeps what another program writes while the edit is being staged', async () => {
  const box = sandbox({ f: 'one\n' })
  disk.before = (operation) => {
    if (operation !== 'write') return
    appendFileSync(box.path('f'), 'theirs\n')
    disk.before = healthy
  }
  await box.run(editFile, args)
  expect(box.read('f')).toBe('one more\ntheirs\n')
})

test('a full disk leaves the file as it was, and nothing beside it', async () => {
  const box = sandbox({ f: 'one' })
  disk.before = (operation) => {
    if (operation === 'write') throw new Error('ENOSPC')
  }
  await expect(box.run(editFile, args)).rejects.toThrow('ENOSPC')
  expect([box.read('f'), readdirSync(box.workspace)]).toEqual(['one', ['f']])
})
