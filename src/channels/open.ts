// Channels as the venue of their sessions: what a turn is told, what it can do, and what it leaves.
import { join } from 'node:path'
import { brand, packageRoot } from '../definitions/brand.ts'
import type { StepContext } from '../engine/workflow.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { findChannel } from './channel.ts'
import { Gateway } from './gateway.ts'
import { HEARTBEAT_WORKFLOW, heartbeatWorkflow } from './heartbeat.ts'
import { endTurn } from './outcome.ts'
import type { Seat } from './seat.ts'
import { channelSkill } from './skill.ts'
import { readTask } from './task.ts'
import { channelTools } from './tools.ts'
import { readTurn } from './turn.ts'
import { briefOf } from './wording.ts'
import { isIsolated, isolate } from './workspace.ts'

/** Returns what closes the gateway, which the first hosted turn opens. */
export function openChannels(runtime: Runtime): () => Promise<void> {
  const gateway = new Gateway(runtime)
  const tools = channelTools(runtime)
  runtime.engine.register(HEARTBEAT_WORKFLOW, heartbeatWorkflow(runtime))
  runtime.services.venue = {
    brief: (context, hosted) => brief(runtime, context, hosted),
    tools: () => tools,
    header: (context) => header(gateway, context),
    afterTurn: async ({ run }, outcome, shared) => [
      { kind: 'write', perform: (tx) => endTurn(runtime, tx, { runId: run.id, outcome, shared }) },
    ],
  }
  return () => gateway.close()
}

async function brief(runtime: Runtime, context: StepContext, hosted: boolean): Promise<string> {
  const { channelId, taskId, agent } = (context.session.data as { venue: Seat }).venue
  const { channel, task } = await context.read(async (sql) => ({
    channel: await findChannel(sql, channelId),
    task: taskId === null ? undefined : await readTask(sql, taskId),
  }))
  // The folder was made when the property was set, but perhaps on another node.
  if (isIsolated(task)) await isolate(runtime, channel, task)
  const text = briefOf(channel, agent, task)
  return hosted ? `${text}\n\n${channelSkill().replace(/^---[^]*?---\s*/, '')}` : text
}

async function header(gateway: Gateway, context: StepContext): Promise<string> {
  const turn = await context.read((sql) => readTurn(sql, context.run.id))
  if (!turn) return ''
  const file = await gateway.admit(turn)
  const program = [process.execPath, join(packageRoot, 'dist/bin/main.js')]
  return [
    `This turn's id: ${turn.runId}`,
    `This turn's gateway file: ${file}`,
    `\`${brand.command} channel skill\` explains its use. If ${brand.command} is not on the PATH, it is "${program.join('" "')}".`,
  ].join('\n')
}
