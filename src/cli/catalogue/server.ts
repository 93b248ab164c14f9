import type { Commands } from './command.ts'
import { text } from './options.ts'

const server = () => import('../commands/server.ts')

export const theServer: Commands = {
  start: {
    summary: 'Serve the API in the foreground',
    options: {
      port: text('N', 'The port; 0 picks one'),
      adopt: text('INSTANCE', 'Take over the state that this project left behind when it moved'),
    },
    examples: ['start', 'start --port 0'],
    load: async () => (await import('../commands/start.ts')).start,
  },
  stop: {
    summary: 'Stop the server, leaving every run resumable',
    examples: ['stop'],
    load: async () => (await server()).stop,
  },
  status: {
    summary: 'Say whether the server is running, and what it is doing',
    examples: ['status --json'],
    load: async () => (await server()).status,
  },
}
