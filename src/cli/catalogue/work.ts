import type { Commands } from './command.ts'
import { allow, detach, text, texts, workspace } from './options.ts'

export const work: Commands = {
  run: {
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
    load: async () => (await import('../commands/run.ts')).run,
  },
  chat: {
    summary: 'Talk with an agent, a line at a time',
    takes: '<agent>',
    options: { session: text('ID', 'Go on with an earlier chat'), allow, workspace },
    examples: ['chat assistant', 'chat assistant --session ses_…'],
    load: async () => (await import('../commands/chat.ts')).chat,
  },
}
