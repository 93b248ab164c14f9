// Under `npm run test:cluster`, a test's project is a cluster of its own on the shared services.
import { join } from 'node:path'
import type { Project } from '../../src/definitions/project.ts'
import { postgresUrl, schemaFor } from './postgres-schema.ts'

export const temporalAddress = process.env.TEST_TEMPORAL
export const onCluster = temporalAddress !== undefined

export interface Services {
  postgres?: string
  temporal?: string
}

/** The project's schema, as the test can read it. */
export function storeOf({ instance }: Project, postgres = postgresUrl!) {
  return schemaFor(join(instance, 'data.db'), postgres)
}

/** The `cluster` setting that leads to that schema. */
export async function clusterFor(project: Project, services: Services = {}) {
  const { postgres = postgresUrl!, temporal = temporalAddress! } = services
  const db = storeOf(project, postgres)
  const row = await db.read((sql) => sql.get<{ name: string }>('SELECT current_schema() AS name'))
  await db.close()
  const url = new URL(postgres)
  url.searchParams.set('options', `-c search_path=${row!.name}`)
  return { name: row!.name, postgres: url.href, temporal: { address: temporal } }
}
