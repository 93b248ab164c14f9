// Keeps configured credentials out of everything that is stored, logged or shown to a model.
import { scryptSync } from 'node:crypto'

/** Anything shorter is a stand-in such as `none`, and hiding it would garble ordinary text. */
const SHORTEST_SECRET = 12
const LONGEST_KEY = 256

/** One way in which a secret may be spelled. */
interface Form {
  text: string
  placeholder(): string
}

export class Secrets {
  /** Longest first, so that a secret which contains another is replaced whole. */
  readonly #forms: Form[]

  constructor(values: string[]) {
    const secrets = new Set(values.map((value) => value.trim()))
    this.#forms = [...secrets]
      .filter((secret) => secret.length >= SHORTEST_SECRET)
      .flatMap(formsOf)
      .sort((a, b) => b.text.length - a.text.length)
  }

  redact(text: string): string {
    let redacted = text
    for (const form of this.#forms) {
      if (redacted.includes(form.text))
        redacted = redacted.replaceAll(form.text, form.placeholder())
    }
    return redacted
  }

  /** `redact` for every string in some JSON. The value itself, if none holds a secret. */
  redactWithin<Json extends object>(value: Json): Json {
    const json = JSON.stringify(value)
    if (this.redact(json) === json) return value
    const clean = (_: string, it: unknown) => (typeof it === 'string' ? this.redact(it) : it)
    return JSON.parse(json, clean) as Json
  }

  /**
   * Undoes `redact`, but only for secrets that `original` holds: a file that was read redacted keeps
   * its key when it is rewritten, and a placeholder cannot plant that key in any other file.
   */
  restore(text: string, original: string): string {
    let restored = text
    for (const form of this.#forms) {
      if (original.includes(form.text))
        restored = restored.split(form.placeholder()).join(form.text)
    }
    return restored
  }

  /** An environment for child processes: `env` without any variable that holds a secret. */
  environment(env: Record<string, string | undefined>): Record<string, string> {
    const clean: Record<string, string> = {}
    for (const [name, value] of Object.entries(env)) {
      if (value === undefined || this.#forms.some((form) => value.includes(form.text))) continue
      clean[name] = value
    }
    return clean
  }
}

/** For text that was cut before it is redacted: half a key at its end would not be recognised. */
export function withoutLastWord(text: string): string {
  return text.slice(0, -LONGEST_KEY) + text.slice(-LONGEST_KEY).replace(/[!-~]+$/, '')
}

/** Each spelling has a placeholder of its own, so that `restore` gives back the same bytes. */
function formsOf(secret: string): Form[] {
  const spellings = [
    { suffix: '', text: secret },
    { suffix: ':json', text: JSON.stringify(secret).slice(1, -1) },
    { suffix: ':url', text: encodeURIComponent(secret.replace(/\p{Surrogate}/gu, '\uFFFD')) },
    { suffix: ':form', text: new URLSearchParams({ '': secret }).toString().slice(1) },
  ]
  let tag: string | undefined
  return spellings
    .filter(({ text }, index) => spellings.findIndex((other) => other.text === text) === index)
    .map(({ suffix, text }) => ({
      text,
      placeholder: () => `[REDACTED:${(tag ??= tagOf(secret))}${suffix}]`,
    }))
}

/**
 * Depends on the secret alone, so it outlasts restarts and changes of settings. The hash is short
 * and slow, which makes it a poor tool for guessing even a weak password; it is computed only for
 * a secret that turns up.
 */
function tagOf(secret: string): string {
  return scryptSync(secret, 'placeholder', 4, { cost: 4096 }).toString('hex')
}
