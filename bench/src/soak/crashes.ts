// A mixed load takes random SIGKILLs, and must then finish as if nothing had happened.
import { setTimeout as delay } from 'node:timers/promises'
import { none, printTable } from '../figures.ts'
import { audit } from './audit.ts'
import { startCast } from './cast.ts'
import { Client } from './client.ts'
import { ERRANDS, type Errand } from './errands.ts'
import { below } from './random.ts'

const KILLS = 200
const USERS_PER_ERRAND = 2
const MOST_ROUNDS = 5000
/** Some lives end during recovery, and some after a good deal of work. */
const LONGEST_LIFE_MS = 900

export async function crashes(scale: number): Promise<void> {
  const kills = Math.ceil(KILLS * scale)
  const { instance, askedAgain, remove } = await startCast({ thinksMs: 30 })
  const client = new Client(instance, 120 + 3 * kills)
  const done = new Map(Object.keys(ERRANDS).map((name) => [name, 0]))
  const failures: string[] = []
  let [killing, tokens] = [true, 0]

  async function user([name, errand]: [string, Errand]): Promise<void> {
    try {
      for (let round = 0; killing && round < MOST_ROUNDS; round++) {
        await errand(client, `t${++tokens}`)
        done.set(name, (done.get(name) ?? 0) + 1)
      }
    } catch (error) {
      failures.push(`${name}: ${String(error)}`)
    }
  }

  async function killer(): Promise<void> {
    for (let kill = 0; kill < kills; kill++) {
      await delay(below(LONGEST_LIFE_MS))
      await instance.stop('SIGKILL')
      await instance.start()
    }
  }

  try {
    await instance.start()
    const users = Array.from({ length: USERS_PER_ERRAND }, () => Object.entries(ERRANDS).map(user))
    // The killer is always awaited, so that it starts no server after the last has been stopped.
    const ends = await Promise.allSettled([
      killer().finally(() => (killing = false)),
      client.attend(Promise.all(users.flat())),
    ])
    failures.push(...ends.flatMap((end) => (end.status === 'rejected' ? String(end.reason) : [])))
    await instance.stop()

    printTable(['kills', ...done.keys()], [[kills, ...done.values()]])
    printTable(
      [...client.attended.keys()].map((it) => `${it} waits`),
      [[...client.attended.values()]],
    )
    await audit(instance)
    none('errands that went wrong', failures)
    none('stored replies that were asked for again', askedAgain)
  } finally {
    await remove()
  }
}
