import type { Commands } from './command.ts'

export const operate: Commands = {
  console: {
    summary: 'Print a link that signs in to the web console',
    examples: ['console'],
    load: async () => (await import('../commands/console.ts')).openConsole,
  },
}
