// Gathers what the system prompt and the tool list are made of, and records them if they changed.
import { append } from '../context/entries.ts'
import { systemPrompt } from '../context/prompt.ts'
import { permits } from '../definitions/agent.ts'
import { toDocument } from '../engine/documents.ts'
import type { Effect } from '../engine/workflow.ts'
import { teamTools } from '../tools/built-in.ts'
import { resultRead } from '../tools/result-read.ts'
import { skill } from '../tools/skill.ts'
import type { Tool } from '../tools/tool.ts'
import type { Frame } from './frame.ts'
import { policyOf } from './rules.ts'
import { skillText } from './skills.ts'
import { skillsOf, toolboxOf } from './toolbox.ts'
import { venueOf } from './venue.ts'
import { windowOf } from './window.ts'

type Declared = Pick<Tool, 'name' | 'description' | 'parameters'>

/** Nothing, if the session's prompt is still right. A compaction always needs its own. */
export async function renewPrompt(frame: Frame, always = false): Promise<Effect[]> {
  const { context, services, agent, mode, offer, session, transcript } = frame
  const { eager, loadable } = await offeredTools(frame)
  const skills = skillsOf(frame)
  const isAutoLoaded = ({ name }: { name: string }) => offer.autoLoadSkills.includes(name)
  const discovers = agent.skillDiscovery && eager.includes(skill)
  const window = windowOf(frame)
  const prompt = systemPrompt({
    agent,
    mode,
    window,
    workspace: session.workspace,
    now: context.clock.now(),
    tools: eager.map(({ name }) => name),
    loadable,
    venue: await venueOf(frame)?.brief(context, false),
    skills: discovers ? skills.filter((it) => it.modelInvocable && !isAutoLoaded(it)) : [],
    loadedSkills: skills.filter(isAutoLoaded).map((it) => skillText(frame, it, '')),
    colleagues: eager.some((tool) => teamTools.includes(tool)) ? colleaguesOf(frame) : [],
    // An eighth of the window for each of the two files.
    memory: agent.memory.enabled
      ? await services.memory.forPrompt(agent.name, Math.min(24_000, window / 2))
      : undefined,
  })

  const before = transcript.prompt
  const loaded = (before?.loaded ?? []).flatMap(
    (name) => loadable.find((it) => it.name === name) ?? [],
  )
  const system = redacted(frame, prompt)
  const tools = redacted(frame, [...eager, ...loaded].map(declared))
  if (!always && before?.system === system.hash && before.tools === tools.hash) return []
  return [
    { kind: 'store', document: system },
    { kind: 'store', document: tools },
    append('prompt', {
      system: system.hash,
      tools: tools.hash,
      loaded: loaded.map(({ name }) => name),
    }),
  ]
}

/** Adds schemas at the end of the tool list, and leaves all else as it is. */
export async function loadTools(frame: Frame, wanted: Tool[]): Promise<Effect[]> {
  const { prompt } = frame.transcript
  const added = wanted.filter(({ name }) => !prompt?.loaded.includes(name))
  if (!prompt || added.length === 0) return []
  const present = (await frame.context.document(prompt.tools)) as Declared[]
  const others = present.filter(({ name }) => !added.some((tool) => tool.name === name))
  const tools = redacted(frame, [...others, ...added.map(declared)])
  const loaded = [...prompt.loaded, ...added.map(({ name }) => name)]
  return [
    { kind: 'store', document: tools },
    append('prompt', { ...prompt, tools: tools.hash, loaded }),
  ]
}

export async function offeredTools(frame: Frame): Promise<{ eager: Tool[]; loadable: Tool[] }> {
  const policy = await policyOf(frame)
  const { tools, deferred } = await toolboxOf(frame)
  const offered = [...tools.values()].filter(
    (tool) => tool === resultRead || !policy.hides(tool.name),
  )
  const isLoadable = ({ name }: Tool) => deferred.has(name) && !policy.hides('tool_search')
  return {
    eager: offered.filter((tool) => !isLoadable(tool)),
    loadable: offered.filter(isLoadable),
  }
}

function declared({ name, description, parameters }: Tool): Declared {
  return { name, description, parameters }
}

function redacted({ services }: Frame, value: unknown) {
  return toDocument(value, (json) => services.secrets().redact(json))
}

function colleaguesOf({ services, offer }: Frame): { name: string; description: string }[] {
  return services.catalog
    .agents()
    .flatMap((listed) => ('agent' in listed ? listed.agent : []))
    .filter(({ modes }) => modes.chat ?? modes.task ?? modes.subagent)
    .filter(({ name }) => permits(offer.allowedAgents, offer.disallowedAgents, name))
}
