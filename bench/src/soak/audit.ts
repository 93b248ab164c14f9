// What must hold of an instance after the mixed load, read from its files once its server has stopped.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { none } from '../figures.ts'
import type { Instance } from '../instance.ts'
import { brokenInvariants } from '../invariants.ts'
import { Database } from '../sqlite.ts'
import { LEDGER } from './cast.ts'

export async function audit(instance: Instance): Promise<void> {
  const database = new Database(instance.database, { fileMustExist: true })
  const all = <Row>(sql: string) => database.prepare<[], Row>(sql).all()
  try {
    const lines = readFileSync(join(instance.project.root, LEDGER), 'utf8').trim().split('\n')
    const ledger = new Set<string>()
    const twice = lines.filter((line) => ledger.has(line) || !ledger.add(line))
    const reported = all<{ body: string }>(
      "SELECT body FROM entries WHERE kind = 'result'",
    ).flatMap(({ body }) => /marked (\w+)/.exec(body)?.[1] ?? [])
    const interrupted = all("SELECT 1 FROM steps WHERE outcome = 'interrupted'")
    console.log(
      `${lines.length} effects, ${reported.length} with a known outcome. ${interrupted.length} steps were interrupted.\n`,
    )

    none('effects that happened twice', twice)
    none(
      'effects that were reported and did not happen',
      reported.filter((line) => !ledger.has(line)),
    )
    none(
      'runs that failed',
      all("SELECT id, agent, mode, outcome FROM runs WHERE status = 'failed'"),
    )
    none('broken invariants', Object.entries(await brokenInvariants(all)))
    none(
      'damage to the file',
      all("SELECT * FROM pragma_integrity_check WHERE integrity_check <> 'ok'"),
    )
    none('errors of the server', instance.troubles)
  } finally {
    database.close()
  }
}
