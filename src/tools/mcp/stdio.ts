// A server as a child process. The SDK's own transport ends only the direct child, which under
// `npx` or `uvx` is not the server, and leaves nothing by which to find it after a crash.
import { deserializeMessage } from '@modelcontextprotocol/sdk/shared/stdio.js'
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js'
import type { JSONRPCMessage } from '@modelcontextprotocol/sdk/types.js'
import { type Child, startChild } from '../child/child.ts'
import type { Program } from './target.ts'

export class StdioTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void
  onclose?: () => void

  readonly #program: Program
  readonly #folder: string
  #child: Child | undefined
  #closing: Promise<void> | undefined

  constructor(program: Program, folder: string) {
    this.#program = program
    this.#folder = folder
  }

  get lastWords(): string {
    return this.#child?.lastWords() ?? ''
  }

  async start(): Promise<void> {
    this.#child = startChild(this.#program, this.#folder, {
      onLine: (line) => this.#deliver(line),
      onExit: () => void this.close(),
      onFault: (why) => {
        this.#child?.note(`[it ${why}]`)
        void this.close()
      },
    })
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.send(JSON.stringify(message))
  }

  close(): Promise<void> {
    this.#closing ??= this.#stop()
    return this.#closing
  }

  async #stop(): Promise<void> {
    const child = this.#child
    queueMicrotask(() => this.onclose?.())
    await child
      ?.end()
      .catch((error: unknown) => child.note(`[it could not be ended: ${String(error)}]`))
  }

  #deliver(line: string): void {
    if (this.#closing) return
    try {
      this.onmessage?.(deserializeMessage(line))
    } catch {
      // Many servers print a banner or a log line where only messages belong.
      this.#child?.note(`${line}\n`)
    }
  }
}
