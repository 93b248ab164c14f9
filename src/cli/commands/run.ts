import { readFile } from 'node:fs/promises'
import { basename, resolve } from 'node:path'
import { text } from 'node:stream/consumers'
import { messageOf } from '../../definitions/error.ts'
import type { Attachment, TaskRequest } from '../../runtime/requests.ts'
import type { RunView } from '../../runtime/views.ts'
import { withClient } from '../client.ts'
import { wrongCall } from '../exit.ts'
import { seeThrough } from '../follow.ts'
import type { Invocation } from '../invocation.ts'
import { tell } from '../terminal.ts'

export async function run(invocation: Invocation): Promise<number> {
  const given = invocation.rest(1)
  const request: TaskRequest = {
    ...surroundingsOf(invocation),
    input: given === '-' ? await text(process.stdin) : given,
    attachments: await Promise.all((invocation.list('attach') ?? []).map(attachment)),
    tags: invocation.list('tag'),
    priority: invocation.number('priority'),
    maxIterations: invocation.number('max-iterations'),
  }
  return withClient(async (client) => {
    const path = `/agents/${encodeURIComponent(invocation.word(0))}/tasks`
    const task = await client.post<RunView>(path, request)
    if (!invocation.flag('detach')) {
      tell(`Started. If this is interrupted: ${invocation.suggest('resume', task.id)}`, 'dim')
    }
    return seeThrough(client, invocation, task)
  })(invocation)
}

export function surroundingsOf(invocation: Invocation): Pick<TaskRequest, 'allow' | 'workspace'> {
  const workspace = invocation.text('workspace')
  return { allow: invocation.list('allow'), workspace: workspace && resolve(workspace) }
}

async function attachment(path: string): Promise<Attachment> {
  const data = await readFile(path, 'base64').catch((error: unknown) => {
    throw wrongCall(`--attach: ${messageOf(error)}`)
  })
  return { filename: basename(path), data }
}
