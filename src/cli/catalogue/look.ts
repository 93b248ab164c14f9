import type { Commands } from './command.ts'
import { detach, text } from './options.ts'

const inspect = () => import('../commands/inspect.ts')

export const look: Commands = {
  agents: {
    summary: 'List the agents',
    examples: ['agents'],
    load: async () => (await inspect()).agents,
  },
  daemons: {
    summary: 'List the daemons, or start, stop or trigger one',
    takes: '[start|stop|trigger] [name] [payload]',
    options: { detach },
    examples: ['daemons', 'daemons stop monitor', `daemons trigger monitor '{"why": "deploy"}'`],
    load: async () => (await import('../commands/daemons.ts')).daemons,
  },
  runs: {
    summary: 'List runs, newest first',
    options: {
      status: text('STATUS', 'pending, running, waiting, completed, failed or cancelled'),
      agent: text('NAME', 'Of this agent'),
      mode: text('MODE', 'In this mode'),
      tag: text('TAG', 'With this tag'),
      limit: text('N', 'How many (20)'),
    },
    examples: ['runs --status waiting'],
    load: async () => (await inspect()).runs,
  },
  show: {
    summary: 'Show a run, and what it needs',
    takes: '<run>',
    examples: ['show run_…'],
    load: async () => (await inspect()).show,
  },
  steps: {
    summary: "Show a run's history, step by step",
    takes: '<run>',
    examples: ['steps run_…'],
    load: async () => (await inspect()).steps,
  },
}
