// Fitting things into one of Ably's messages.
import type { JsonObject } from '../../definitions/json.ts'

/** Ably's 65,536 bytes cover the data as UTF-8 JSON, and also the message's name and client id. */
export const ROOM = 65_536 - 256

const LONGEST_FIELD = 8192

export function sizeOf(data: unknown): number {
  return Buffer.byteLength(JSON.stringify(data))
}

/** As much of a text, in whole characters, as takes at most `room` bytes as a JSON string. */
export function headOf(text: string, room: number): string {
  let head = text.slice(0, room)
  for (let size = sizeOf(head); size > room; size = sizeOf(head)) {
    head = head.slice(0, Math.floor((head.length * room) / size))
  }
  const splitsPair = (text.codePointAt(head.length - 1) ?? 0) > 0xffff
  return splitsPair ? head.slice(0, -1) : head
}

/** If it is too large: with long texts cut, other large fields left out, and a path to the whole. */
export function abridged(data: object, pathToWhole: () => string): object {
  if (sizeOf(data) <= ROOM) return data
  let kept: JsonObject = { truncated: { path: pathToWhole() } }
  for (const [key, value] of Object.entries(data as JsonObject)) {
    const more = {
      ...kept,
      [key]: typeof value === 'string' ? headOf(value, LONGEST_FIELD) : value,
    }
    if (sizeOf(more) <= ROOM) kept = more
  }
  return kept
}
