// The scripted ACP agent in acp-agent.mjs: how to host it, and what it has received.
import { existsSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import type { Sandbox } from './project.ts'

const AGENT = fileURLToPath(new URL('acp-agent.mjs', import.meta.url))

/** For `provider` in agent.json. */
export function scripted(...args: string[]) {
  return { command: process.execPath, args: [AGENT, ...args] }
}

/** By `method`: new, load, prompt, cancel, decision, child or hang. Each has the `pid`. */
export function received({ path, read }: Pick<Sandbox, 'path' | 'read'>, method?: string): any[] {
  const lines = existsSync(path('acp.jsonl')) ? read('acp.jsonl').split('\n').slice(0, -1) : []
  return lines.map((line) => JSON.parse(line)).filter((it) => !method || it.method === method)
}

export function prompts(sandbox: Pick<Sandbox, 'path' | 'read'>): string[] {
  return received(sandbox, 'prompt').map(({ prompt }) => prompt[0].text)
}
