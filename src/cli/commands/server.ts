// The commands about a running server. Neither hosts one.
import { setTimeout as delay } from 'node:timers/promises'
import type { AblyStatus } from '../../api/ably/status.ts'
import type { ServerStatus } from '../../api/routes/server.ts'
import { Client } from '../client.ts'
import { EXIT } from '../exit.ts'
import type { Invocation } from '../invocation.ts'
import { findServer, isHeldBy } from '../presence.ts'
import { print, printJson, printTable, type Cell } from '../terminal.ts'

export async function stop(invocation: Invocation): Promise<void> {
  const { project } = invocation
  const presence = await findServer(project)
  if (presence) {
    await new Client(project, presence).post('/shutdown')
    while (isHeldBy(project, presence)) await delay(20)
  }
  if (invocation.flag('json')) printJson({ stopped: presence !== undefined })
  else print(presence ? 'Stopped.' : 'No server is running.')
}

export async function status(invocation: Invocation): Promise<number> {
  const { project } = invocation
  const presence = await findServer(project)
  const json = invocation.flag('json')
  if (!presence) {
    if (json) printJson({ running: false, project: project.root, instance: project.instance })
    else
      print(
        `No server is running for ${project.root}. To start one: ${invocation.suggest('start')}`,
      )
    return EXIT.failed
  }

  const view = await new Client(project, presence).get<ServerStatus>('/status')
  const counts = Object.entries(view.runs).filter(([, count]) => count > 0)
  if (json) printJson({ running: true, url: presence.url, ...view })
  else {
    printTable(
      [],
      [
        [
          'server',
          `${presence.url} (pid ${view.pid}, version ${view.version}, since ${view.startedAt})`,
        ],
        ['project', view.project],
        ['state', view.instance],
        ['model', view.model ?? { text: 'none', style: 'yellow' }],
        ['runs', counts.map(([name, count]) => `${count} ${name}`).join(', ') || 'none'],
        ...(view.ably ? [['ably', describeAbly(view.ably)]] : []),
      ],
    )
    if (view.problem) print(view.problem)
    if (view.ably?.problem) print(`Ably: ${view.ably.problem}`)
  }
  return EXIT.done
}

function describeAbly({ state, channel, lastGap }: AblyStatus): Cell {
  const gap = lastGap ? `; last out of reach from ${lastGap.since} to ${lastGap.until}` : ''
  return {
    text: `${state} (${channel})${gap}`,
    style: state === 'connected' ? undefined : 'yellow',
  }
}
