// A task's properties: a closed set of keys, written one at a time.
import { RequestError } from '../runtime/error.ts'
import type { Runtime } from '../runtime/runtime.ts'
import type { Channel, Room } from './channel.ts'
import { saveTask, SESSION_PROPERTY, type Task } from './task.ts'
import { isolate } from './workspace.ts'

export const PROPERTY_KEYS = ['link.pr', 'link.issue', 'workspace.mode']
const MAX_VALUE_BYTES = 8 * 1024

export interface Property {
  key: string
  value: string
}

function checkKey(key: string): void {
  if (PROPERTY_KEYS.includes(key)) return
  const why = key === SESSION_PROPERTY ? 'is written only by the host' : 'is not a property'
  const advice = `The keys are ${PROPERTY_KEYS.join(', ')}.`
  throw new RequestError('unknown_property_key', `"${key.slice(0, 100)}" ${why}. ${advice}`)
}

/** Checks a property, and does what it needs outside the store. This comes before `setProperty`. */
export async function prepareProperty(
  runtime: Runtime,
  channel: Channel,
  task: Task,
  { key, value }: Property,
) {
  checkKey(key)
  if (Buffer.byteLength(value) > MAX_VALUE_BYTES) {
    throw new RequestError(
      'property_value_too_long',
      `A value has ${MAX_VALUE_BYTES} bytes at most.`,
    )
  }
  if (key !== 'workspace.mode' || value === 'inherit') return
  if (value !== 'isolated')
    throw new RequestError('invalid_request', `${key} is inherit or isolated.`)
  await isolate(runtime, channel, task)
}

export async function setProperty(room: Room, before: Task, { key, value }: Property) {
  const kept = room.runtime.services.secrets().redact(value)
  const task = { ...before, properties: { ...before.properties, [key]: kept } }
  await saveTask(room, task)
  return task
}

export async function deleteProperty(room: Room, before: Task, key: string): Promise<Task> {
  checkKey(key)
  const { [key]: value, ...properties } = before.properties
  if (value === undefined) throw new RequestError('property_not_found', `The task has no ${key}.`)
  const task = { ...before, properties }
  await saveTask(room, task)
  return task
}
