// Checks a project's definitions, and its models by using them. It needs no database.
import { pino } from 'pino'
import { estimateTokens } from '../context/tokens.ts'
import type { Agent } from '../definitions/agent.ts'
import type { Catalog } from '../definitions/catalog.ts'
import { daemonProblem } from '../definitions/daemon.ts'
import { DefinitionError } from '../definitions/error.ts'
import type { Model } from '../definitions/model.ts'
import { systemClock } from '../engine/clock.ts'
import type { Completion } from '../models/client.ts'
import { replyCalls, replyText } from '../models/message.ts'
import { RequestWriter } from '../models/request.ts'
import type { Services } from '../steps/services.ts'
import { Keyring } from './keyring.ts'
import { probeProvider } from './probe-provider.ts'
import { warningsAboutProject } from './project-warnings.ts'
import { closeServices, servicesFor } from './services.ts'
import { warningsAbout } from './warnings.ts'

export interface Check {
  subject: string
  status: 'ok' | 'warning' | 'error'
  message: string
}

type Finding = Omit<Check, 'subject'>

const TIMEOUT_SECONDS = 120

export async function* examine(
  catalog: Catalog,
  { offline }: { offline: boolean },
): AsyncGenerator<Check> {
  const settings = attempt(() => catalog.settings())
  if (settings instanceof DefinitionError) {
    yield { subject: 'settings', status: 'error', message: settings.message }
    return
  }

  const services = servicesFor({
    catalog,
    keyring: new Keyring(catalog),
    clock: systemClock,
    random: Math.random,
    log: pino({ enabled: false }),
  })
  const slips = warningsAboutProject(services)
  for (const message of slips) yield { subject: 'settings', status: 'warning', message }
  if (slips.length === 0) yield { subject: 'settings', status: 'ok', message: 'valid' }

  /** The models in use, and whether each has to call tools. */
  const roles = new Map([
    ['main', true],
    ['compact', false],
    ['title', false],
  ])
  for (const listed of catalog.agents()) {
    const subject = `agent ${listed.name}`
    if ('error' in listed) {
      yield { subject, status: 'error', message: listed.error }
      continue
    }
    const problem = whyNoTicks(catalog, listed.agent)
    if (problem) yield { subject, status: 'error', message: problem }
    const warnings = warningsAbout(services, listed.agent)
    for (const message of warnings) yield { subject, status: 'warning', message }
    const modes = Object.keys(listed.agent.modes).join(', ') || 'no mode is enabled'
    if (!problem && warnings.length === 0) yield { subject, status: 'ok', message: modes }
    if (listed.agent.model) roles.set(listed.agent.model, true)
  }
  try {
    if (!offline) yield* checkServers(services)
    const agents = catalog.agents().flatMap((listed) => ('agent' in listed ? listed.agent : []))
    for (const { name, provider } of agents) {
      if (!provider) continue
      yield {
        subject: `provider of ${name}`,
        ...(await probeProvider(services, provider, offline)),
      }
    }
    const own = agents.filter(({ source }) => source !== 'built-in')
    const allHosted = own.length > 0 && own.every(({ provider }) => provider)
    yield* checkModels(services, roles, { offline, needed: !offline && !allHosted })
  } finally {
    await closeServices(services)
  }
}

/** What would keep a daemon from ticking, or fail its every tick. */
function whyNoTicks(catalog: Catalog, agent: Agent): string | undefined {
  const { daemon, folder } = agent
  if (!daemon) return undefined
  const problem = daemonProblem(daemon)
  if (problem) return `${folder}/agent.json: ${problem}`
  const checklist = attempt(() => catalog.checklist(agent))
  if (checklist instanceof DefinitionError) return checklist.message
  const missing = checklist.text === undefined && (daemon.cron || daemon.heartbeatFile)
  return missing ? `There is no checklist at ${checklist.path}.` : undefined
}

async function* checkServers(services: Services): AsyncGenerator<Check> {
  const entries = services.catalog.settings().mcpServers
  const { signal } = new AbortController()
  const listings = Object.keys(entries).map(async (name) => ({
    name,
    ...(await services.mcp.tools(entries, [name], signal)),
  }))
  for (const { name, tools, problems } of await Promise.all(listings)) {
    const subject = `MCP server ${name}`
    const status = tools.length > 0 ? 'warning' : 'error'
    for (const { error } of problems)
      yield { subject, status, message: services.secrets().redact(error) }
    if (problems.length === 0) yield { subject, status: 'ok', message: `${tools.length} tools` }
  }
}

async function* checkModels(
  services: Services,
  roles: Map<string, boolean>,
  { offline, needed }: { offline: boolean; needed: boolean },
): AsyncGenerator<Check> {
  const seen = new Set<string>()
  const isNew = (what: unknown) => seen.size < seen.add(JSON.stringify(what)).size
  for (const [role, needsTools] of [...roles].sort(([, a], [, b]) => Number(b) - Number(a))) {
    const model = attempt(() => services.catalog.model(role))
    if (model instanceof DefinitionError) {
      const status = needed || model.code === 'invalid_definition' ? 'error' : 'warning'
      if (isNew(model.message)) yield { subject: `model ${role}`, status, message: model.message }
      continue
    }
    for (const each of model.fallback ? [model, model.fallback] : [model]) {
      if (!isNew({ ...each, fallback: undefined })) continue
      const subject = `model ${role}${each === model ? '' : ' fallback'} (${each.model})`
      const finding: Finding = offline
        ? { status: 'ok', message: 'configured; not called' }
        : await probe(services, each, needsTools)
      yield { subject, ...finding, message: services.secrets().redact(finding.message) }
    }
  }
}

const PROBE_TOOL = {
  name: 'get_code',
  description: 'Gives the code of a door.',
  parameters: { type: 'object', properties: { door: { type: 'string' } }, required: ['door'] },
}

/** More than the 4,096 tokens to which local servers often cut a request without a word. */
const PROBE_CHARS = 30_000

/** A whole round: some servers take a tool call's request, and refuse the one with its result. */
async function probe({ models }: Services, model: Model, needsTools: boolean): Promise<Finding> {
  const writer = new RequestWriter({
    model,
    system: 'Be brief.',
    tools: needsTools ? [PROBE_TOOL] : [],
  })
  const ask = () =>
    models.complete(
      { ...model, timeoutSeconds: Math.min(model.timeoutSeconds, TIMEOUT_SECONDS) },
      writer.body(),
      {
        signal: new AbortController().signal,
      },
    )
  writer.add({
    role: 'user',
    text: needsTools ? 'Use get_code to find the code of the door "red".' : 'Say hello.',
  })
  const first = await ask()
  if (first.kind === 'fault') return { status: 'error', message: first.message }
  if (!needsTools) {
    return replyText(first.reply)
      ? { status: 'ok', message: 'answers' }
      : { status: 'error', message: 'its reply was empty' }
  }

  const calls = replyCalls(first.reply)
  if (calls.length === 0) {
    return {
      status: 'error',
      message:
        'it answers, but did not call a tool when asked to. Agents need a model and a server that support tool calls.',
    }
  }
  writer.add({ role: 'assistant', reply: first.reply })
  const log = doorLog(Math.min(PROBE_CHARS, model.contextWindow * 1.5) / calls.length)
  for (const _ of calls) writer.add({ role: 'tool', text: `The code is 4711.\n${log}` })
  return verdictOn(await ask(), estimateTokens(writer.size), model)
}

function doorLog(chars: number): string {
  const line = 'The door was opened and closed again.\n'
  return line.repeat(chars / line.length)
}

/** What the answer to a tool result of about `sent` tokens says of the server. */
function verdictOn(answer: Completion, sent: number, { contextWindow }: Model): Finding {
  const warning = (but: string): Finding => ({
    status: 'warning',
    message: `answers and calls tools, but ${but}`,
  })
  const advice = `Give it a larger window, and set contextWindow (now ${contextWindow}) to that.`
  if (answer.kind === 'fault') {
    return answer.fault === 'overflow'
      ? warning(`refused a request of about ${sent} tokens. ${advice} ${answer.message}`)
      : { status: 'error', message: `after a tool result: ${answer.message}` }
  }
  if (!answer.usage) return warning('reports no usage, so tokens will be estimated')
  if (answer.usage.input < sent * 0.6) {
    const count = `counted only ${answer.usage.input} of about ${sent} tokens`
    return warning(`${count}. The server may be dropping the rest. ${advice}`)
  }
  return { status: 'ok', message: 'answers and calls tools' }
}

function attempt<T>(read: () => T): T | DefinitionError {
  try {
    return read()
  } catch (error) {
    if (error instanceof DefinitionError) return error
    throw error
  }
}
