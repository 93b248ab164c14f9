// A provider's process, for the length of one run. It lives outside the steps, so what it says while
// the run is parked is kept until a step listens again. Nothing here is durable.
import { setTimeout as delay } from 'node:timers/promises'
import { oneLine } from '../../context/excerpt.ts'
import { messageOf } from '../../definitions/error.ts'
import type { Clock } from '../../engine/clock.ts'
import type {
  AcpClient,
  ContentBlock,
  PermissionRequest,
  PromptResponse,
} from '../../models/acp/client.ts'
import { fieldsOf } from '../../models/json.ts'
import { startChild, type Child, type Executable } from '../../tools/child/child.ts'
import { TurnView } from './view.ts'

/** For a cancelled agent to save its session. */
const CANCEL_GRACE_MS = 2000
const START_SECONDS = 120

export interface Command extends Executable {
  redact(this: void, text: string): string
}

interface Fault {
  code: 'provider_failed' | 'provider_timeout'
  message: string
}

/** A prompt, and what has come of it. */
export interface Turn {
  view: TurnView
  /** Permission requests that wait for an answer, oldest first. */
  requests: PermissionRequest[]
  response?: PromptResponse
  /** The hash of the brief that the provider has once it has answered. */
  brief: string
  /** The prompt's length. */
  chars: number
  /** How many iterations the run had made when the prompt was sent. */
  iterations: number
}

export class Host {
  sessionId = ''
  turn: Turn | undefined
  fault: Fault | undefined
  /** The part of its running total of cost that has been counted. A new process begins anew. */
  charged = 0
  readonly redact: (text: string) => string
  readonly #name: string
  readonly #clock: Clock
  readonly #client: AcpClient
  readonly #child: Child
  #prompting: Promise<unknown> | undefined
  #ending: Promise<void> | undefined
  #wake = () => {}

  constructor(Client: typeof AcpClient, command: Command, records: string, clock: Clock) {
    this.redact = command.redact
    this.#name = command.command
    this.#clock = clock
    this.#client = new Client({
      send: (line) => this.#child.send(line),
      // Outside a turn they are history, which a reloaded session replays.
      onUpdate: (sessionId, update) => this.turn?.view.take(sessionId, update),
      onPermission: (request) => {
        if (!this.turn) return request.answer(false)
        this.turn.requests.push(request)
        this.#wake()
      },
    })
    this.#child = startChild(command, records, {
      onExit: () => this.#fail(`exited: ${this.#child.lastWords()}`),
      onFault: (why) => this.#fail(why),
      onLine: (raw) => {
        const line = this.redact(raw)
        if (!this.#client.receive(line))
          this.#fail(`printed what is not ACP: ${oneLine(line, 200)}`)
        this.#wake()
      },
    })
  }

  get seesImages(): boolean {
    return this.#client.seesImages
  }

  /** Nothing, if there is now a `fault`. */
  greet(): Promise<{ name: string; reloads: boolean } | undefined> {
    return this.#promptly(this.#client.greet())
  }

  async openSession(workspace: string, stored: string | undefined): Promise<void> {
    this.sessionId = (await this.#promptly(this.#client.openSession(workspace, stored))) ?? ''
  }

  /** `key` tells this turn's events from those of the run's other turns. */
  prompt(
    key: string,
    blocks: ContentBlock[],
    facts: Pick<Turn, 'brief' | 'chars' | 'iterations'>,
  ): Turn {
    const view = new TurnView(key, this.sessionId, this.redact)
    const turn: Turn = { view, requests: [], ...facts }
    this.turn = turn
    this.#prompting = this.#client
      .prompt(this.sessionId, blocks)
      .then(
        (response) => (turn.response = { ...response }),
        (error: unknown) => this.#refused(error),
      )
      .finally(() => {
        this.#prompting = undefined
        this.#wake()
      })
    return turn
  }

  /** Resolves at the next sign of life, or with a `fault` after `seconds` without one. */
  async heard(seconds: number, signal: AbortSignal): Promise<void> {
    const clear = this.#allow(seconds)
    const wake = () => this.#wake()
    signal.addEventListener('abort', wake)
    await new Promise<void>((resolve) => (this.#wake = resolve))
    signal.removeEventListener('abort', wake)
    clear()
  }

  end(): Promise<void> {
    return (this.#ending ??= this.#stop())
  }

  async #stop(): Promise<void> {
    if (this.#prompting && !this.fault) {
      const cancelled = this.#client.cancel(this.sessionId).then(
        () => this.#prompting,
        () => undefined,
      )
      await Promise.race([cancelled, delay(CANCEL_GRACE_MS, undefined, { ref: false })])
    }
    this.#fail('was stopped')
    await this.#child.end()
  }

  async #promptly<T>(request: Promise<T>): Promise<T | undefined> {
    const clear = this.#allow(START_SECONDS)
    try {
      return await request
    } catch (error) {
      this.#refused(error)
      return undefined
    } finally {
      clear()
    }
  }

  #allow(seconds: number): () => void {
    return this.#clock.at(this.#clock.now() + seconds * 1000, () =>
      this.#fail(`was silent for ${seconds} s`, 'provider_timeout'),
    )
  }

  #refused(error: unknown): void {
    const { data } = fieldsOf(error)
    this.#fail(`failed: ${messageOf(error)}${data ? ` ${JSON.stringify(data)}` : ''}`)
  }

  /** The first fault is the cause of any others. */
  #fail(why: string, code: Fault['code'] = 'provider_failed'): void {
    const message = this.redact(`The provider (${this.#name}) ${why}`)
    this.fault ??= { code, message }
    this.#client.close()
    this.#wake()
  }
}
