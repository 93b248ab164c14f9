import type { Commands } from './command.ts'

const commands = () => import('../commands/cluster.ts')

export const cluster: Commands = {
  'cluster migrate': {
    summary: "Copy this project's SQLite instance and its memory into the configured cluster",
    examples: ['cluster migrate'],
    load: async () => (await commands()).migrateToCluster,
  },
  'cluster wake': {
    summary: 'Tell Temporal of every due run again, after a restore or the loss of its data',
    examples: ['cluster wake'],
    load: async () => (await commands()).wakeCluster,
  },
}
