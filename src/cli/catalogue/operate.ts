import type { Commands } from './command.ts'

export const operate: Commands = {
  console: {
    summary: 'Print a link that signs in to the web console',
    examples: ['console'],
    load: async () => (await import('../commands/console.ts')).openConsole,
  },
  backup: {
    summary: 'Copy the database to a new file, even while runs are under way',
    takes: '<file>',
    examples: ['backup ~/backups/monday.db'],
    load: async () => (await import('../commands/backup.ts')).backup,
  },
}
