// Gathers what the system prompt and the tool list are made of, and records them if they changed.
import { append } from '../context/entries.ts'
import { systemPrompt } from '../context/prompt.ts'
import { permits } from '../definitions/agent.ts'
import { toDocument } from '../engine/documents.ts'
import type { Effect } from '../engine/workflow.ts'
import { teamTools } from '../tools/built-in.ts'
import { resultRead } from '../tools/result-read.ts'
import type { Frame } from './frame.ts'
import { policyOf } from './rules.ts'
import { toolboxOf } from './toolbox.ts'
import { windowOf } from './window.ts'

/** Nothing, if the session's prompt is still right. A compaction always needs its own. */
export async function renewPrompt(frame: Frame, always = false): Promise<Effect[]> {
  const { context, services, agent, mode, session, transcript } = frame
  const policy = await policyOf(frame)
  const offered = [...(await toolboxOf(frame)).tools.values()].filter(
    (tool) => tool === resultRead || !policy.hides(tool.name),
  )
  // An eighth of the window for each of the two files.
  const memoryLimit = Math.min(24_000, windowOf(frame) / 2)
  const prompt = systemPrompt({
    agent,
    mode,
    workspace: session.workspace,
    now: context.clock.now(),
    tools: offered.map(({ name }) => name),
    colleagues: offered.some((tool) => teamTools.includes(tool)) ? colleaguesOf(frame) : [],
    memory: agent.memory.enabled
      ? await services.memory.forPrompt(agent.name, memoryLimit)
      : undefined,
  })

  const redact = (json: string) => services.secrets().redact(json)
  const system = toDocument(prompt, redact)
  const tools = toDocument(
    offered.map(({ name, description, parameters }) => ({ name, description, parameters })),
    redact,
  )
  const before = transcript.prompt
  if (!always && before?.system === system.hash && before.tools === tools.hash) return []
  return [
    { kind: 'store', document: system },
    { kind: 'store', document: tools },
    append('prompt', { system: system.hash, tools: tools.hash }),
  ]
}

function colleaguesOf({ services, offer }: Frame): { name: string; description: string }[] {
  return services.catalog
    .agents()
    .flatMap((listed) => ('agent' in listed ? listed.agent : []))
    .filter(({ name }) => permits(offer.allowedAgents, offer.disallowedAgents, name))
}
