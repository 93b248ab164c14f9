// A server as a child process. The SDK's own transport ends only the direct child, which under
// `npx` or `uvx` is not the server, and leaves nothing by which to find it after a crash.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { once } from 'node:events'
import { deserializeMessage, serializeMessage } from '@modelcontextprotocol/sdk/shared/stdio.js'
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js'
import type { JSONRPCMessage } from '@modelcontextprotocol/sdk/types.js'
import { identify } from '../bash/processes.ts'
import { KEEPER, record } from './records.ts'
import type { Program } from './target.ts'

const MAX_MESSAGE_MB = 64
const STDERR_CHARS = 1500
/** How long the pipes may outlive the keeper, held by a process that left its group. */
const DRAIN_MS = 200
const NEWLINE = 0x0a

export class StdioTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void
  onclose?: () => void

  readonly #program: Program
  readonly #folder: string
  #child: ChildProcessWithoutNullStreams | undefined
  #end: (() => Promise<void>) | undefined
  #closing: Promise<void> | undefined
  #line: Buffer[] = []
  #lineBytes = 0
  #stderr = ''

  constructor(program: Program, folder: string) {
    this.#program = program
    this.#folder = folder
  }

  /** The end of what the server wrote to stderr, which is where it says why it stopped. */
  get lastWords(): string {
    return this.#stderr.trim()
  }

  async start(): Promise<void> {
    const { command, args, env, cwd } = this.#program
    const options = { env, cwd, detached: true }
    const child = spawn('/bin/sh', ['-c', KEEPER, 'sh', command, ...args], options)
    const leader = child.pid === undefined ? undefined : identify(child.pid)
    if (!leader) {
      await once(child, 'spawn')
      throw new Error('it ended before it could start')
    }
    this.#child = child
    // A write to a server that has gone shows as its exit.
    child.stdin.on('error', () => undefined)
    child.stdout.on('data', (bytes: Buffer) => this.#receive(bytes))
    child.stderr.setEncoding('utf8').on('data', (text: string) => this.#note(text))
    child.on('exit', () => setTimeout(() => void this.close(), DRAIN_MS).unref())
    child.on('close', () => void this.close())
    this.#end = record(this.#folder, leader)
    child.stdin.write('\n')
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(serializeMessage(message))
  }

  close(): Promise<void> {
    this.#closing ??= this.#stop()
    return this.#closing
  }

  async #stop(): Promise<void> {
    const child = this.#child
    // The family is listed first: a server that leaves at the end of its input orphans the rest.
    const ended = this.#end?.()
    child?.stdin.destroy()
    queueMicrotask(() => this.onclose?.())
    await ended?.catch((error: unknown) => this.#note(`[it could not be ended: ${String(error)}]`))
    child?.stdout.destroy()
    child?.stderr.destroy()
  }

  #receive(bytes: Buffer): void {
    if (this.#closing) return
    let start = 0
    for (let end; (end = bytes.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
      this.#deliver(Buffer.concat([...this.#line, bytes.subarray(start, end)]).toString())
      this.#line = []
      this.#lineBytes = 0
    }
    this.#line.push(bytes.subarray(start))
    this.#lineBytes += bytes.length - start
    if (this.#lineBytes > MAX_MESSAGE_MB * 1024 * 1024) {
      this.#note(`[it sent a message of more than ${MAX_MESSAGE_MB} MB]`)
      void this.close()
    }
  }

  #deliver(line: string): void {
    try {
      this.onmessage?.(deserializeMessage(line))
    } catch {
      // Many servers print a banner or a log line where only messages belong.
      this.#note(`${line}\n`)
    }
  }

  /** Cuts between words: half of a secret would no longer be recognised as one. */
  #note(text: string): void {
    const all = this.#stderr + text
    this.#stderr = all.length > STDERR_CHARS ? all.slice(-STDERR_CHARS).replace(/^\S*/, '') : all
  }
}
