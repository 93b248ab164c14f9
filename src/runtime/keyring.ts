// The credentials that must stay out of whatever is stored, logged or run, as they are configured now.
import { unescape } from 'node:querystring'
import type { Catalog } from '../definitions/catalog.ts'
import { Secrets } from '../policy/secrets.ts'

export class Keyring {
  readonly #catalog: Catalog
  readonly #own: string[]
  #current: { configured: string[]; secrets: Secrets; env?: Record<string, string> } | undefined

  constructor(catalog: Catalog) {
    this.#catalog = catalog
    this.#own = exporterCredentials(catalog.project.env)
  }

  /** Adds a secret that no definition file holds. */
  add(secret: string): void {
    this.#own.push(secret)
    this.#current = undefined
  }

  secrets(): Secrets {
    return this.#read().secrets
  }

  environment(): Record<string, string> {
    const current = this.#read()
    return (current.env ??= current.secrets.environment(this.#catalog.project.env))
  }

  #read() {
    const configured = this.#catalog.credentials()
    if (this.#current?.configured !== configured) {
      this.#current = { configured, secrets: new Secrets([...configured, ...this.#own]) }
    }
    return this.#current
  }
}

/** The values of the headers that OpenTelemetry sends, as written and as sent, and their bare tokens. */
function exporterCredentials(env: NodeJS.ProcessEnv): string[] {
  return Object.entries(env)
    .filter(([name]) => /^OTEL_EXPORTER_OTLP_(\w+_)?HEADERS$/.test(name))
    .flatMap(([, headers = '']) => headers.split(','))
    .map((header) => header.slice(header.indexOf('=') + 1))
    .flatMap((value) => [value, unescape(value), unescape(value).replace(/^\s*\w+ /, '')])
}
