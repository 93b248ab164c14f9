import { expect } from 'vitest'
import { openRoom } from '../channels/room.ts'
import { call, turns } from '../support/model-server.ts'
import { agentOf } from '../support/project.ts'
import { sweep } from '../support/sweep.ts'

const lead = turns(call('channel', { command: 'task create', title: 'Later' }), '<@cy> over to you')

await sweep('a message in a channel, whose reply wakes a second agent', {
  commits: 14,
  options: () => ({
    agents: { bo: {}, cy: {} },
    script: (request) => (agentOf(request) === 'bo' ? lead(request) : 'Got it.'),
  }),

  async play(app) {
    const room = await openRoom(app, ['bo', 'cy'])
    await room.say('<@bo> begin')
    expect(await room.quiet()).toHaveLength(2)
    const said = (await room.messages()).map(({ body }) => body)
    expect(said).toEqual(['<@bo> begin', '<@cy> over to you', 'Got it.'])
    expect(await app.all(`${room.path}/tasks`)).toHaveLength(1)
    expect(await app.all('/channels')).toHaveLength(1)
  },
})
