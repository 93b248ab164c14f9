// Checks a project's definitions, and its models by using them. It needs no database.
import { pino } from 'pino'
import type { Agent } from '../definitions/agent.ts'
import type { Catalog } from '../definitions/catalog.ts'
import { daemonProblem } from '../definitions/daemon.ts'
import { DefinitionError } from '../definitions/error.ts'
import { systemClock } from '../engine/clock.ts'
import type { Services } from '../steps/services.ts'
import type { Check, Finding } from './check.ts'
import { Keyring } from './keyring.ts'
import { probeModel } from './probe-model.ts'
import { probeProvider } from './probe-provider.ts'
import { warningsAboutProject } from './project-warnings.ts'
import { closeServices, servicesFor } from './services.ts'
import { warningsAbout } from './warnings.ts'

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
        : await probeModel(services, each, needsTools)
      yield { subject, ...finding, message: services.secrets().redact(finding.message) }
    }
  }
}

function attempt<T>(read: () => T): T | DefinitionError {
  try {
    return read()
  } catch (error) {
    if (error instanceof DefinitionError) return error
    throw error
  }
}
