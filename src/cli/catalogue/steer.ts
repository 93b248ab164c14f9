import type { Commands } from './command.ts'
import { allow, detach, flag, message, text } from './options.ts'

const control = () => import('../commands/control.ts')

const waitId = text('ID', 'Only if it is still this wait')

export const steer: Commands = {
  approve: {
    summary: 'Approve the call that a run is waiting on',
    takes: '<run>',
    options: { allow, message, detach, 'wait-id': waitId },
    examples: ['approve run_…', 'approve run_… --allow "bash(git log *)"'],
    load: async () => (await control()).approve,
  },
  deny: {
    summary: 'Deny the call that a run is waiting on',
    takes: '<run> [message…]',
    options: { message, detach, 'wait-id': waitId },
    examples: ['deny run_… "Use the staging database"'],
    load: async () => (await control()).deny,
  },
  respond: {
    summary: "Answer a run's question",
    takes: '<run> <answer…>',
    options: { detach, 'wait-id': waitId },
    examples: ['respond run_… "Version 2"'],
    load: async () => (await control()).respond,
  },
  resume: {
    summary: 'Go on with a run that was paused, crashed or ran out of retries',
    takes: '[run]',
    options: { all: flag('Every such run'), detach },
    examples: ['resume run_…', 'resume --all'],
    load: async () => (await control()).resume,
  },
  pause: {
    summary: 'Park a run before its next step',
    takes: '<run>',
    examples: ['pause run_…'],
    load: async () => (await control()).pause,
  },
  cancel: {
    summary: 'End a run, its command and its sub-agents',
    takes: '<run>',
    examples: ['cancel run_…'],
    load: async () => (await control()).cancel,
  },
  fork: {
    summary: 'Go on from a step of a run, in a new one',
    takes: '<run>',
    options: {
      step: text('N', "From the start of this step's iteration, and not from the end"),
      message,
      model: text('NAME', 'Another model'),
      'max-iterations': text('N', 'A new limit, the iterations so far included'),
      'max-seconds': text('N', 'A new limit of active time'),
      'max-tokens': text('N', 'A new budget'),
      'max-cost': text('N', 'A new budget'),
      detach,
    },
    examples: [
      'fork run_… --step 12 -m "Leave the tests alone"',
      'fork run_… --max-iterations 400',
    ],
    load: async () => (await control()).fork,
  },
  signal: {
    summary: 'Send a run a named signal, with JSON or text',
    takes: '<run> <name> [data]',
    examples: [`signal run_… deployed '{"version": 7}'`],
    load: async () => (await control()).signal,
  },
}
