import { brand } from '../../definitions/brand.ts'
import type { Commands } from './command.ts'
import { flag } from './options.ts'

const setup = () => import('../commands/setup.ts')

export const gettingStarted: Commands = {
  demo: {
    summary: 'Watch a task survive kill -9; needs no key',
    examples: ['demo'],
    load: async () => (await import('../commands/demo.ts')).demo,
  },
  init: {
    summary: `Write example agents to ${brand.folder}/, overwriting nothing`,
    options: { quiet: flag('Print nothing') },
    examples: ['init'],
    load: async () => (await setup()).init,
  },
  import: {
    summary: 'Convert a Claude Code project, running and overwriting nothing',
    takes: '[dir]',
    options: {
      yes: flag('Ask nothing: every agent gets every mode'),
      'dry-run': flag('Write nothing'),
    },
    examples: ['import --dry-run', 'import ../shop --yes'],
    load: async () => (await import('../commands/import.ts')).importProject,
  },
  trust: {
    summary: `Let this project's ${brand.folder}/ be loaded`,
    examples: ['trust'],
    load: async () => (await setup()).trust,
  },
  doctor: {
    summary: 'Check every definition, and that the model answers and calls tools',
    options: { offline: flag('Call no model and start no server') },
    examples: ['doctor'],
    load: async () => (await import('../commands/doctor.ts')).doctor,
  },
}
