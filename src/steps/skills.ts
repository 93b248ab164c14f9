// Loading a skill: by the model's call, or by a message that starts with `/name`.
import { append, type Pending } from '../context/entries.ts'
import type { Agent } from '../definitions/agent.ts'
import { messageOf } from '../definitions/error.ts'
import { expandSkill, parseInvocation } from '../definitions/skill-text.ts'
import type { Skill } from '../definitions/skill.ts'
import type { Effect } from '../engine/workflow.ts'
import type { Output } from '../tools/tool.ts'
import { reachableAgent, spawn } from './children.ts'
import type { Frame } from './frame.ts'
import type { Input } from './mail.ts'
import { didYouMean, skillsOf } from './toolbox.ts'

/** A skill's commands are not run for it: the model runs them, under the permission rules. */
export function skillText({ context, agent }: Frame, skill: Skill, args: string): string {
  const call = { arguments: args, sessionId: context.session.id, agentFolder: agent.folder }
  const { text, commands } = expandSkill(skill, call)
  const list = commands.map((command) => `- ${command}`).join('\n')
  const needs =
    list && `\n\nThis skill needs the output of these commands. Run them with bash first:\n${list}`
  return `<skill name="${skill.name}" folder="${skill.folder}">\n${text.trim()}${needs}\n</skill>`
}

export async function useSkill(frame: Frame, name: string, args: string): Promise<Output> {
  const skills = skillsOf(frame)
  const skill = skills.find((it) => it.name === name.replace(/^\//, ''))
  if (!skill) {
    const broken = frame.services.catalog
      .skills(frame.agent.folder)
      .problems.find((it) => it.name === name)
    const usable = skills.filter((it) => it.modelInvocable).map((it) => it.name)
    throw new Error(
      broken?.error ?? `You have no skill named "${name}".${didYouMean(name, usable)}`,
    )
  }
  if (!skill.modelInvocable)
    throw new Error(`Only the user can invoke this skill, with /${skill.name}.`)
  if (skill.fork) return { text: '', ...fork(frame, skill, args, []) }
  return { text: skillText(frame, skill, args), skill: skill.name }
}

export interface Invoked {
  effects: Effect[]
  /** A skill whose `allowed-tools` now apply to the run. */
  grants?: string
  fork?: Pending
}

/** What a message invokes. One that names no skill of this agent is just a message. */
export function invokeSkill(
  frame: Frame,
  { text, from }: Pick<Input, 'text' | 'from'>,
): Invoked | undefined {
  const invocation = parseInvocation(text)
  const skill = invocation && skillsOf(frame).find(({ name }) => name === invocation.name)
  if (!skill) return undefined
  const refuse = (why: string) => ({
    effects: [append('note', { text: `/${skill.name} was not loaded. ${why}` })],
  })
  const byPerson = from === undefined
  if (byPerson ? !skill.userInvocable : !skill.modelInvocable) {
    return refuse(`Only ${byPerson ? 'an agent' : 'the user'} can invoke it.`)
  }
  if (!skill.fork) {
    const loaded = frame.services.secrets().redact(skillText(frame, skill, invocation.arguments))
    return {
      effects: [append('skill', { name: skill.name, text: loaded })],
      grants: byPerson ? skill.name : undefined,
    }
  }
  try {
    const { pending, effects } = fork(
      frame,
      skill,
      invocation.arguments,
      byPerson ? skill.allowedTools : [],
    )
    return { effects, fork: pending }
  } catch (error) {
    return refuse(messageOf(error))
  }
}

function fork(frame: Frame, skill: Skill, args: string, allow: string[]) {
  const { catalog } = frame.services
  const listed = catalog.agents().map(({ name }) => name)
  // Skills written for other programs name agents and models that are not ours.
  const name =
    listed.find((it) => it.toLowerCase() === skill.agent?.toLowerCase()) ?? frame.agent.name
  const agent: Agent = name === frame.agent.name ? frame.agent : reachableAgent(frame, name)
  const model =
    skill.model && Object.hasOwn(catalog.settings().models, skill.model) ? skill.model : agent.model
  const modes = agent === frame.agent ? { ...agent.modes, subagent: frame.offer } : agent.modes
  const instruction = `Follow this skill. It is already loaded.\n\n${skillText(frame, skill, args)}`
  return spawn(frame, { ...agent, model, modes }, instruction, 'summary', allow)
}
