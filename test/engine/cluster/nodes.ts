// Nodes of a cluster as real processes. They share the project's folder, and each has its own home.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { findProject } from '../../../src/definitions/project.ts'
import type { Parameter } from '../../../src/engine/db.ts'
import { serve } from '../../support/cli.ts'
import { clusterFor, storeOf, type Services } from '../../support/cluster.ts'
import { expectSoundStore } from '../../support/invariants.ts'
import { createProject, customTool, type ProjectOptions } from '../../support/project.ts'

interface Options extends ProjectOptions {
  workspace?: 'local' | 'shared'
  services?: Services
}

export type Node = Awaited<ReturnType<typeof serve>>

/** A `once` tool that writes down each of its effects, and the node that had it. */
const record = customTool(
  'record',
  `async (args, { idempotencyKey, workspace }) => {
    require('node:fs').appendFileSync(workspace + '/effects', idempotencyKey + ' ' + process.env.NODE_NAME + '\\n')
    await new Promise((resolve) => setTimeout(resolve, args.ms ?? 0))
    return 'Recorded on ' + process.env.NODE_NAME + '.'
  }`,
)

/** Afterwards, the store must be sound. */
export async function createCluster({ workspace = 'shared', services, ...options }: Options) {
  const files = { ...record, ...options.files }
  const sandbox = await createProject({ ...options, files, cluster: false })
  const cluster = { ...(await clusterFor(sandbox.project, services)), workspace }
  const permissions = { allow: ['record'] }
  sandbox.configure({ permissions, ...options.settings, cluster })
  const db = storeOf(sandbox.project, services?.postgres)
  onTestFinished(() => expectSoundStore(db).finally(() => db.close()))

  function machine(name: string) {
    const env = { ...sandbox.env, KHABOT_HOME: join(sandbox.user, name), NODE_NAME: name }
    const { root } = sandbox
    return { root, env, project: findProject({ cwd: root, env, project: '.' }) }
  }

  function effects() {
    const lines = existsSync(sandbox.path('effects')) ? sandbox.read('effects').trim() : ''
    return (lines ? lines.split('\n') : []).map((line) => {
      const [key, node] = line.split(' ')
      return { key, node }
    })
  }

  return {
    ...sandbox,
    cluster,
    db,
    machine,
    effects,
    node: (name: string) => serve(machine(name)),
    rows: (query: string, ...values: Parameter[]) => db.read((sql) => sql.all<any>(query, values)),
    /** The keys of the effects that happened more than once. */
    repeated() {
      const keys = effects().map(({ key }) => key)
      return keys.filter((key, at) => keys.indexOf(key) !== at)
    },
  }
}
