// From a name to everything that a model call needs.
import { join } from 'node:path'
import { Type } from 'typebox'
import { variable } from './brand.ts'
import { DefinitionError } from './error.ts'
import { keyName } from './json.ts'
import {
  inherit,
  layerModels,
  MODEL_DEFAULTS,
  type ModelEntries,
  ModelEntry,
  type Price,
} from './model-entry.ts'
import type { Project } from './project.ts'
import type { Reader } from './reader.ts'
import { conform } from './schema.ts'
import { expand, literal } from './variables.ts'

export interface Model {
  base_url: string
  /** Absent for a server that needs none. */
  api_key?: string
  model: string
  contextWindow: number
  timeoutSeconds: number
  stream: boolean
  price?: Price
  body: Record<string, unknown>
  headers: Record<string, string>
  fallback?: Model
}

const OPENAI = 'https://api.openai.com/v1'
const ROLES = ['main', 'compact', 'title']

/** Its other keys are not about models. */
const AuthFile = Type.Object({ llm: Type.Optional(ModelEntry) })

/** An auth.json as a layer of `models`. */
export function readAuthModels(reader: Reader, file: string): ModelEntries {
  const { llm } = conform(AuthFile, reader.json(file) ?? {}, file)
  return llm ? { main: llm as ModelEntry } : {}
}

/**
 * The lowest layer. OPENAI_BASE_URL is left out, to be the address when no file gives one: so any
 * `base_url` in a file counts as a change, and never inherits OPENAI_API_KEY.
 */
function fromEnvironment(env: NodeJS.ProcessEnv): ModelEntries {
  const main: ModelEntry = {}
  if (env.OPENAI_API_KEY) main.api_key = '${OPENAI_API_KEY}'
  if (env[variable('MODEL')]) main.model = `\${${variable('MODEL')}}`
  return { main }
}

/** `name` is a key of `models`, a role, or a model's id at main's endpoint. Layers go upward. */
export function resolveModel(name: string, layers: ModelEntries[], project: Project): Model {
  const { env } = project
  const entries = layers.reduce((all, layer) => layerModels(all, layer, env), fromEnvironment(env))
  const named = Object.hasOwn(entries, name) ? entries[name] : undefined
  const key = named ? `models.${name}` : 'models.main'
  // A name can come from a request, which must not be able to read the environment through it.
  const own = named ?? (ROLES.includes(name) ? {} : { model: literal(name) })

  // An entry's own fallback replaces main's whole: it follows the entry's address, not that one's.
  const main = { ...entries.main, ...(own.fallback && { fallback: undefined }) }
  const { fallback = {}, ...entry } = inherit(main, own, env)
  const model = complete(entry, key, project)
  if (Object.keys(fallback).length === 0) return model
  return { ...model, fallback: complete(inherit(entry, fallback, env), `${key}.fallback`, project) }
}

function complete(written: ModelEntry, key: string, project: Project): Model {
  const { env } = project
  const {
    api_key,
    fallback: _,
    ...entry
  } = expand(written, env, (name, path) => {
    throw notConfigured(`${key}.${keyName(path)} needs the variable ${name}, which is not set.`)
  })
  const apiKey = api_key?.trim()
  const hasCredentials = Boolean(apiKey) || Object.keys(entry.headers ?? {}).length > 0
  const base_url = entry.base_url ?? (env.OPENAI_BASE_URL || (apiKey ? OPENAI : undefined))
  const { model } = entry

  if (base_url === undefined || !model) {
    const missing = [
      base_url === undefined &&
        'an endpoint (set OPENAI_BASE_URL, or just OPENAI_API_KEY to use OpenAI)',
      !model && `a model id (set ${variable('MODEL')})`,
    ]
    throw notConfigured(
      `No model is configured. Missing: ${missing.filter(Boolean).join(' and ')}. ` +
        `Or give base_url, api_key and model as ${key} in ${join(project.folder, 'settings.json')}.`,
    )
  }
  if (!/^https?:\/\//i.test(base_url) || !URL.canParse(base_url)) {
    const source = entry.base_url === undefined ? 'OPENAI_BASE_URL' : `${key}.base_url`
    throw notConfigured(`${source} must be an http(s) URL, such as http://localhost:11434/v1.`)
  }
  if (base_url.startsWith(OPENAI) && !hasCredentials) {
    throw notConfigured(
      `${key} has no api_key, and OpenAI needs one. An entry with its own base_url inherits no ` +
        'key: give it "api_key": "${OPENAI_API_KEY}" and set that variable.',
    )
  }

  const credentials = apiKey ? { api_key: apiKey } : {}
  return { ...MODEL_DEFAULTS, body: {}, headers: {}, ...entry, base_url, model, ...credentials }
}

function notConfigured(message: string): DefinitionError {
  return new DefinitionError('model_not_configured', message)
}
