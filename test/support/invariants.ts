import { expect } from 'vitest'
import { brokenInvariants } from '../../bench/src/invariants.ts'
import type { Db } from '../../src/engine/db.ts'

export async function expectSoundStore(db: Db) {
  expect(await brokenInvariants((query) => db.read((sql) => sql.all<any>(query)))).toEqual({})
}
