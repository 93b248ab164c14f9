// Every command: what it takes, how it is explained, and where its code is.
import { brand } from '../definitions/brand.ts'
import type { Invocation } from './invocation.ts'

export interface Option {
  type: 'string' | 'boolean'
  help: string
  /** What the help calls a string option's value. */
  value?: string
  multiple?: boolean
  short?: string
}

export interface Command {
  group: string
  summary: string
  /** `<required> [optional] [the rest…]` */
  takes?: string
  options?: Record<string, Option>
  examples: string[]
  /** A command returns its exit code, or nothing when it is done. */
  load(): Promise<(invocation: Invocation) => Promise<number | void>>
}

const flag = (help: string): Option => ({ type: 'boolean', help })
const text = (value: string, help: string): Option => ({ type: 'string', value, help })
const texts = (value: string, help: string): Option => ({ ...text(value, help), multiple: true })

export const commonOptions = {
  project: text('DIR', 'The project, if not the one around the current folder'),
  json: flag('Print JSON'),
  help: { ...flag('Explain a command'), short: 'h' },
  version: flag('Print the version'),
}

const allow = texts('RULE', 'Allow without asking, such as "bash(npm test *)"; may be repeated')
const workspace = text('DIR', 'The folder that tools work in')
const detach = flag('Do not follow the run; needs a running server')
const message = { ...text('TEXT', 'Words for the agent'), short: 'm' }

const setup = () => import('./commands/setup.ts')
const server = () => import('./commands/server.ts')
const control = () => import('./commands/control.ts')
const inspect = () => import('./commands/inspect.ts')

export const commands: Record<string, Command> = {
  demo: {
    group: 'Getting started',
    summary: 'Watch a task survive kill -9; needs no key',
    examples: ['demo'],
    load: async () => (await import('./commands/demo.ts')).demo,
  },
  init: {
    group: 'Getting started',
    summary: `Write example agents to ${brand.folder}/, overwriting nothing`,
    options: { quiet: flag('Print nothing') },
    examples: ['init'],
    load: async () => (await setup()).init,
  },
  import: {
    group: 'Getting started',
    summary: 'Convert a Claude Code project, running and overwriting nothing',
    takes: '[dir]',
    options: {
      yes: flag('Ask nothing: every agent gets every mode'),
      'dry-run': flag('Write nothing'),
    },
    examples: ['import --dry-run', 'import ../shop --yes'],
    load: async () => (await import('./commands/import.ts')).importProject,
  },
  trust: {
    group: 'Getting started',
    summary: `Let this project's ${brand.folder}/ be loaded`,
    examples: ['trust'],
    load: async () => (await setup()).trust,
  },
  doctor: {
    group: 'Getting started',
    summary: 'Check every definition, and that the model answers and calls tools',
    options: { offline: flag('Call no model and start no server') },
    examples: ['doctor'],
    load: async () => (await import('./commands/doctor.ts')).doctor,
  },

  start: {
    group: 'The server',
    summary: 'Serve the API in the foreground',
    options: {
      port: text('N', 'The port; 0 picks one'),
      adopt: text('INSTANCE', 'Take over the state that this project left behind when it moved'),
    },
    examples: ['start', 'start --port 0'],
    load: async () => (await import('./commands/start.ts')).start,
  },
  stop: {
    group: 'The server',
    summary: 'Stop the server, leaving every run resumable',
    examples: ['stop'],
    load: async () => (await server()).stop,
  },
  status: {
    group: 'The server',
    summary: 'Say whether the server is running, and what it is doing',
    examples: ['status --json'],
    load: async () => (await server()).status,
  },

  run: {
    group: 'Work',
    summary: 'Give an agent a task, and print its answer',
    takes: '<agent> <input…>',
    options: {
      allow,
      workspace,
      detach,
      attach: texts('FILE', 'A file to send along; may be repeated'),
      tag: texts('TAG', 'A tag to find it by; may be repeated'),
      priority: text('N', 'Higher starts first'),
      'max-iterations': text('N', 'The most model calls'),
    },
    examples: [
      'run assistant "What does this project do?"',
      'run coder "Fix the failing test" --allow "bash(npm test *)"',
      'run assistant - < question.txt',
    ],
    load: async () => (await import('./commands/run.ts')).run,
  },
  chat: {
    group: 'Work',
    summary: 'Talk with an agent, a line at a time',
    takes: '<agent>',
    options: { session: text('ID', 'Go on with an earlier chat'), allow, workspace },
    examples: ['chat assistant', 'chat assistant --session ses_…'],
    load: async () => (await import('./commands/chat.ts')).chat,
  },

  approve: {
    group: 'Answer and steer',
    summary: 'Approve the call that a run is waiting on',
    takes: '<run>',
    options: { allow, message, detach, 'wait-id': text('ID', 'Only if it is still this wait') },
    examples: ['approve run_…', 'approve run_… --allow "bash(git log *)"'],
    load: async () => (await control()).approve,
  },
  deny: {
    group: 'Answer and steer',
    summary: 'Deny the call that a run is waiting on',
    takes: '<run> [message…]',
    options: { message, detach, 'wait-id': text('ID', 'Only if it is still this wait') },
    examples: ['deny run_… "Use the staging database"'],
    load: async () => (await control()).deny,
  },
  respond: {
    group: 'Answer and steer',
    summary: "Answer a run's question",
    takes: '<run> <answer…>',
    options: { detach, 'wait-id': text('ID', 'Only if it is still this wait') },
    examples: ['respond run_… "Version 2"'],
    load: async () => (await control()).respond,
  },
  resume: {
    group: 'Answer and steer',
    summary: 'Go on with a run that was paused, crashed or ran out of retries',
    takes: '[run]',
    options: { all: flag('Every such run'), detach },
    examples: ['resume run_…', 'resume --all'],
    load: async () => (await control()).resume,
  },
  pause: {
    group: 'Answer and steer',
    summary: 'Park a run before its next step',
    takes: '<run>',
    examples: ['pause run_…'],
    load: async () => (await control()).pause,
  },
  cancel: {
    group: 'Answer and steer',
    summary: 'End a run, its command and its sub-agents',
    takes: '<run>',
    examples: ['cancel run_…'],
    load: async () => (await control()).cancel,
  },
  signal: {
    group: 'Answer and steer',
    summary: 'Send a run a named signal, with JSON or text',
    takes: '<run> <name> [data]',
    examples: [`signal run_… deployed '{"version": 7}'`],
    load: async () => (await control()).signal,
  },

  agents: {
    group: 'Look',
    summary: 'List the agents',
    examples: ['agents'],
    load: async () => (await inspect()).agents,
  },
  runs: {
    group: 'Look',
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
    group: 'Look',
    summary: 'Show a run, and what it needs',
    takes: '<run>',
    examples: ['show run_…'],
    load: async () => (await inspect()).show,
  },
  steps: {
    group: 'Look',
    summary: "Show a run's history, step by step",
    takes: '<run>',
    examples: ['steps run_…'],
    load: async () => (await inspect()).steps,
  },
}
