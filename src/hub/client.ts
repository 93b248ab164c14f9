// Talks to a hub, and believes no more of its answers than it has checked.
import { type Static, type TObject, Type } from 'typebox'
import { EnvHttpProxyAgent, errors, request } from 'undici'
import { brand } from '../definitions/brand.ts'
import { messageOf } from '../definitions/error.ts'
import { HTTP1_ONLY } from '../definitions/http.ts'
import { parseJson } from '../definitions/json.ts'
import { validator } from '../definitions/validation.ts'
import { MAX_ARCHIVE_BYTES, tooLarge } from './archive.ts'
import { HubError, STATUS } from './error.ts'
import type { Login } from './login.ts'
import { labelOf, Release, type PackageName } from './package.ts'

const Who = Type.Object({ user: Type.String() })
const Releases = Type.Object({ items: Type.Array(Release) })
const Refusal = Type.Object({
  error: Type.Object({ code: Type.Enum(Object.keys(STATUS)), message: Type.String() }),
})

const TIMEOUT_MS = 120_000

export class HubClient {
  readonly url: string
  readonly #token: string | undefined

  constructor({ url, token }: Login) {
    this.url = url
    this.#token = token
  }

  async user(): Promise<string> {
    return this.#read(Who, await this.#send('GET', '/whoami')).user
  }

  /** The highest version first. */
  async releases(name: PackageName): Promise<Release[]> {
    return this.#read(Releases, await this.#send('GET', `/packages/${labelOf(name)}`)).items
  }

  download(name: PackageName, version: string): Promise<Buffer> {
    return this.#send('GET', `/packages/${labelOf(name)}/${version}`)
  }

  async upload(name: PackageName, version: string, archive: Buffer): Promise<Release> {
    const answer = await this.#send('PUT', `/packages/${labelOf(name)}/${version}`, archive)
    return this.#read(Release, answer)
  }

  /** For a client whose `url` is a token endpoint. Ably's client judges the answer. */
  async ablyToken(instanceId: string): Promise<unknown> {
    return jsonOf(await this.#send('POST', '', JSON.stringify({ instanceId })))
  }

  async #send(method: string, path: string, body?: Buffer | string): Promise<Buffer> {
    const { status, bytes } = await this.#exchange(method, path, body)
    if (status < 300) return bytes
    const refusal = validator(Refusal)(jsonOf(bytes))
    if (!refusal.ok) throw new HubError('hub_failed', `${this.url} answered ${status}.`)
    const { code, message } = refusal.value.error
    const remedy = code === 'unauthorized' ? ` Get a new one, then \`${brand.command} login\`.` : ''
    throw new HubError(code as HubError['code'], message + remedy)
  }

  /** It follows no redirect, which would lead to a host that the user did not name. */
  async #exchange(method: string, path: string, body?: Buffer | string) {
    const dispatcher = new EnvHttpProxyAgent({ ...HTTP1_ONLY, maxResponseSize: MAX_ARCHIVE_BYTES })
    const headers = {
      'content-type': typeof body === 'object' ? 'application/gzip' : 'application/json',
      ...(this.#token && { authorization: `Bearer ${this.#token}` }),
    }
    try {
      const signal = AbortSignal.timeout(TIMEOUT_MS)
      const response = await request(this.url + path, { method, headers, body, dispatcher, signal })
      return { status: response.statusCode, bytes: Buffer.from(await response.body.arrayBuffer()) }
    } catch (error) {
      if (error instanceof errors.ResponseExceededMaxSizeError) throw tooLarge()
      throw new HubError('hub_failed', `Cannot reach ${this.url}: ${messageOf(error)}`)
    } finally {
      await dispatcher.destroy()
    }
  }

  #read<Schema extends TObject>(schema: Schema, bytes: Buffer): Static<Schema> {
    const checked = validator<Static<Schema>>(schema)(jsonOf(bytes))
    if (checked.ok) return checked.value
    throw new HubError('hub_failed', `${this.url} does not answer as a hub: ${checked.problem}`)
  }
}

function jsonOf(bytes: Buffer): unknown {
  return parseJson(bytes.toString()).value
}
