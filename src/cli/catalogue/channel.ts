import type { Commands } from './command.ts'
import { text } from './options.ts'

export const channel: Commands = {
  channel: {
    summary: 'Act in a channel from within a turn; `channel skill` lists the commands',
    takes: '<command> [arguments…]',
    options: {
      gateway: text('FILE', "The credential file that the turn's prompt names"),
      before: text('ID', 'history: the messages before this one'),
      after: text('ID', 'history: the messages after this one'),
      limit: text('N', 'history: how many; 20 at most'),
      'reply-to': text('ID', 'send, mention: the message that this answers'),
      turn: text('ID', "send, mention: the turn's id, if not the file's"),
      cursor: text('N', 'task list: the nextCursor of the page before'),
      title: text('TEXT', 'task create, update'),
      description: text('TEXT', 'task create, update'),
      status: text('STATUS', 'open, in_progress, in_review, done or cancelled'),
      assignee: text('NAME', 'A member; "" for nobody'),
      'heartbeat-ms': text('N', 'How often the assignee is prompted; 0 for never'),
      'heartbeat-prompt': text('TEXT', 'What it is prompted with'),
    },
    examples: [
      'channel --gateway "$FILE" bootstrap',
      'channel --gateway "$FILE" mention reviewer "the branch is ready"',
      'channel --gateway "$FILE" task update --status in_review',
    ],
    load: async () => (await import('../commands/channel.ts')).channel,
  },
}
