// A stdio server that lists the tools in $TOOLS, two to a page, and does what a call's arguments say.
// It appends its pid, and that of its helper, to $PIDS.
import { spawn } from 'node:child_process'
import { appendFileSync, existsSync } from 'node:fs'
import { createInterface } from 'node:readline'

const { TOOLS, PIDS, HELPER, STUBBORN, MUTE, NEEDS } = process.env
let tools = JSON.parse(TOOLS)
let calls = 0
const cancelled = []

if (NEEDS && !existsSync(NEEDS)) {
  console.error('the database is not there')
  process.exit(3)
}
const helper = HELPER && spawn('sleep', ['600'], { detached: HELPER === 'detached' })
appendFileSync(PIDS, `${process.pid}\n${helper ? `${helper.pid}\n` : ''}`)
console.log('A banner that is no message')

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }))

function answer(method, params, id) {
  if (method === 'initialize') {
    const serverInfo = { name: 'scripted', version: '1' }
    return { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo }
  }
  if (method === 'tools/list') {
    const end = Number(params.cursor ?? 0) + 2
    return {
      tools: tools.slice(end - 2, end),
      nextCursor: end < tools.length ? `${end}` : undefined,
    }
  }
  if (method === 'notifications/cancelled') return void cancelled.push(params.requestId)
  if (method !== 'tools/call') return id === undefined ? undefined : {}

  calls++
  const { die, hold, error, list, result } = params.arguments
  if (die) process.exit(1)
  if (hold) return undefined
  if (error) return send({ id, error })
  if (list) {
    tools = list
    send({ method: 'notifications/tools/list_changed' })
  }
  const { pid, env } = process
  const state = { name: params.name, pid, calls, cancelled: cancelled.length, env }
  return result ?? { structuredContent: state }
}

createInterface({ input: process.stdin })
  .on('line', (line) => {
    const { id, method, params } = JSON.parse(line)
    const result = MUTE ? undefined : answer(method, params, id)
    if (result) send({ id, result })
  })
  .on('close', () => (STUBBORN ? setInterval(() => {}, 1000) : process.exit(0)))
