// The credentials that must stay out of whatever is stored, logged or run, as they are configured now.
import type { Catalog } from '../definitions/catalog.ts'
import { Secrets } from '../policy/secrets.ts'

export class Keyring {
  readonly #catalog: Catalog
  readonly #own: string[] = []
  #current: { configured: string[]; secrets: Secrets; env?: Record<string, string> } | undefined

  constructor(catalog: Catalog) {
    this.#catalog = catalog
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
