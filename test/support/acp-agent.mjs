// An agent on the official ACP SDK. A prompt scripts it: it performs each `[[verb argument]]` in
// order, but for those on quoted lines, and says "Done." if there is none. See `verbs`.
// It appends what it receives to acp.jsonl in its working folder, and reloads any session.
import { execSync, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { appendFileSync, existsSync, writeFileSync } from 'node:fs'
import { Readable, Writable } from 'node:stream'
import { setTimeout as delay } from 'node:timers/promises'
import { agent, ndJsonStream } from '@agentclientprotocol/sdk/unstable'

/** With `--plain` it can neither reload a session nor see images. */
const able = !process.argv.includes('--plain')
const log = (method, params) =>
  appendFileSync('acp.jsonl', `${JSON.stringify({ method, pid: process.pid, ...params })}\n`)
const chunk = (sessionUpdate, text) => ({ sessionUpdate, content: { type: 'text', text } })
let cancel = () => {}

function verbs({ sessionId, prompt }, client) {
  const update = (news, id = sessionId) =>
    client.notify('session/update', { sessionId: id, update: news })
  const say = (text) => update(chunk('agent_message_chunk', text))
  const never = () => new Promise(() => setInterval(() => {}, 1000))
  async function ask(toolCall) {
    const toolCallId = randomUUID()
    const kinds = ['allow_always', 'allow_once', 'reject_once']
    const options = kinds.map((kind) => ({ kind, name: kind, optionId: kind }))
    await update({ sessionUpdate: 'tool_call', toolCallId, ...toolCall })
    const request = { sessionId, toolCall: { toolCallId }, options }
    const { outcome } = await client.request('session/request_permission', request)
    log('decision', { ...outcome, title: toolCall.title })
    const status = outcome.optionId === 'allow_once' ? 'completed' : 'failed'
    await update({ sessionUpdate: 'tool_call_update', toolCallId, status })
    await say(`${toolCall.title}: ${outcome.optionId}`)
  }
  return {
    say,
    /** Says a variable of its environment, in two pieces. */
    async env(name) {
      const value = process.env[name] ?? 'unset'
      await say(`${name}=${value.slice(0, 8)}`)
      await say(`${value.slice(8)} `)
    },
    /** Runs a command with the prompt's text in $PROMPT, and says its output. */
    sh(command) {
      const env = { ...process.env, PROMPT: prompt[0].text }
      return say(execSync(`(${command}) 2>&1 || true`, { env, encoding: 'utf8' }))
    },
    /** Goes on once the file exists. */
    async await(path) {
      while (!existsSync(path)) await delay(10)
    },
    ask: (command) => ask({ kind: 'execute', title: command, rawInput: { command } }),
    /** Asks as Codex does: in words for a shell, with an id that is never the same. */
    wrapped(line) {
      const rawInput = { call_id: randomUUID(), command: ['/bin/bash', '-lc', line] }
      return ask({ kind: 'execute', title: line, rawInput })
    },
    edit: (path) => ask({ kind: 'edit', title: `Edit ${path}`, locations: [{ path }] }),
    /** Sends one of each kind of update. */
    async tour() {
      const call = { sessionUpdate: 'tool_call', kind: 'read', status: 'in_progress' }
      const done = { sessionUpdate: 'tool_call_update', status: 'completed' }
      const content = [{ type: 'content', content: { type: 'text', text: 'Two\nlines' } }]
      const child = { sessionUpdate: 'subagent_update', sessionId: 'child' }
      const compaction = { sessionUpdate: 'compaction_update', compactionId: 'c' }
      const entries = [{ content: 'Look', priority: 'high', status: 'in_progress' }]
      await update(chunk('agent_thought_chunk', 'Hm.'))
      await say('Let me look.')
      await update({ sessionUpdate: 'plan', entries })
      await update({ ...call, toolCallId: 'a', title: 'Read a', locations: [{ path: '/a' }] })
      await update({ ...done, toolCallId: 'a', content })
      await update({ sessionUpdate: 'weather_report', sunny: true })
      await client.notify('_vendor/news', {})
      await update({ ...child, title: 'Scout', state: { state: 'running' } })
      await update({ ...call, toolCallId: 'a', title: 'Read b', status: 'failed' }, 'child')
      await update(chunk('agent_message_chunk', 'Nothing there.'), 'child')
      await update({ ...child, state: { state: 'idle' } })
      await update({ sessionUpdate: 'usage_update', used: 900, size: 1000 })
      await update({ ...compaction, status: 'in_progress' })
      await update({ sessionUpdate: 'usage_update', used: 200, size: 1000 })
      await update({ ...compaction, status: 'completed' })
    },
    cost: (amount) =>
      update({
        sessionUpdate: 'usage_update',
        used: 1,
        size: 1000,
        cost: { amount: Number(amount), currency: 'USD' },
      }),
    /** Reports two model calls: its own, and a sub-agent's. */
    async tokens() {
      const usage = { totalTokens: 100, outputTokens: 30, cachedReadTokens: 20 }
      await update({ sessionUpdate: 'token_usage', usage })
      await update({ sessionUpdate: 'token_usage', usage: { totalTokens: 7 } }, 'child')
    },
    /** Starts a process that would outlive it. */
    child: () => log('child', { pid: spawn('sleep', ['600'], { stdio: 'ignore' }).pid }),
    /** Never goes on, even when its input ends. With a file's name, only while that is not there. */
    hang(once) {
      if (once && existsSync(once)) return undefined
      if (once) writeFileSync(once, 'hung')
      log('hang')
      return never()
    },
    exit() {
      console.error('Out of cheese')
      process.exit(3)
    },
    rubbish() {
      process.stdout.write('<html>Bad gateway</html>\n')
      return never()
    },
  }
}

async function perform(params, client) {
  const script = params.prompt[0].text.replace(/^>.*/gm, '')
  const actions = [...script.matchAll(/\[\[(\w+) ?(.*?)\]\]/gs)]
  const known = verbs(params, client)
  if (actions.length === 0) await known.say('Done.')
  for (const [, verb, argument] of actions) await known[verb](argument)
  return { stopReason: 'end_turn', usage: { totalTokens: 15, inputTokens: 10, outputTokens: 5 } }
}

console.log('A banner, as some agents print.')
agent()
  .onRequest('initialize', () => ({
    protocolVersion: 1,
    agentInfo: { name: 'scripted', version: '1.0' },
    agentCapabilities: { loadSession: able, promptCapabilities: { image: able } },
  }))
  .onRequest('session/new', ({ params }) => {
    const sessionId = randomUUID()
    log('new', { ...params, sessionId })
    return { sessionId }
  })
  .onRequest('session/load', async ({ params, client }) => {
    log('load', params)
    const update = chunk('agent_message_chunk', 'Replayed history.')
    await client.notify('session/update', { sessionId: params.sessionId, update })
    return {}
  })
  .onRequest('session/prompt', ({ params, client }) => {
    log('prompt', params)
    const cancelled = new Promise((resolve) => {
      cancel = () => resolve({ stopReason: 'cancelled' })
    })
    return Promise.race([perform(params, client), cancelled])
  })
  .onNotification('session/cancel', ({ params }) => {
    log('cancel', params)
    cancel()
  })
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)))
