import type { DaemonView, RunView } from '../../runtime/views.ts'
import { withClient, type Client } from '../client.ts'
import { coloured } from '../describe.ts'
import { wrongCall } from '../exit.ts'
import { seeThrough } from '../follow.ts'
import type { Invocation } from '../invocation.ts'
import { printJson, printTable, tell } from '../terminal.ts'
import { dataOf } from './control.ts'

export function daemons(invocation: Invocation): Promise<number | void> {
  const [action, name, payload] = invocation.words
  if (action === undefined) return withClient(list)(invocation)
  if (!['start', 'stop', 'trigger'].includes(action) || name === undefined) {
    throw wrongCall("Give start, stop or trigger, and a daemon's name.")
  }
  const path = `/daemons/${encodeURIComponent(name)}/${action}`
  const body = payload === undefined ? undefined : dataOf(payload)
  return withClient(async (client) => {
    if (action === 'trigger' && client.hosted) {
      tell(
        `Its verdict is acted on, and any alert sent, once a server runs: ${invocation.suggest('start')}`,
        'yellow',
      )
    }
    if (action === 'trigger')
      return seeThrough(client, invocation, await client.post<RunView>(path, body))
    const daemon = await client.post<DaemonView>(path)
    return invocation.flag('json') ? printJson(daemon) : show(client, invocation, [daemon])
  })(invocation)
}

async function list(client: Client, invocation: Invocation): Promise<void> {
  const items = await client.all<DaemonView>('/daemons')
  if (invocation.flag('json')) return printJson({ items, nextCursor: null })
  if (items.length === 0) return tell('No agent has its daemon mode enabled.')
  return show(client, invocation, items)
}

async function show(client: Client, invocation: Invocation, items: DaemonView[]): Promise<void> {
  const local = (at: string) => new Date(at).toLocaleString('sv')
  printTable(
    ['DAEMON', 'STATUS', 'SCHEDULE', 'NEXT TICK', 'LAST TICK'],
    items.map(({ name, status, cron, nextTickAt, lastTick }) => [
      name,
      coloured(status === 'error' ? 'failed' : status, status),
      cron ?? '',
      nextTickAt ? local(nextTickAt) : '',
      lastTick ? `${local(lastTick.at)} ${lastTick.verdict} ${lastTick.text}` : '',
    ]),
  )
  for (const { name, error, incident, undelivered } of items) {
    if (error) tell(`${name}: ${error}`, 'red')
    else if (incident)
      tell(`${name}: open since ${local(incident.since)}: ${incident.text}`, 'yellow')
    if (undelivered > 0) tell(`${name}: ${undelivered} alerts are not delivered yet.`, 'yellow')
  }
  if ((await client.ready()).passing)
    tell(`Daemons tick only while a server runs: ${invocation.suggest('start')}`, 'yellow')
}
