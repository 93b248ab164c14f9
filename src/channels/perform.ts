// Carries out one command for a turn: whole, or not at all.
import { validator } from '../definitions/validation.ts'
import { RequestError } from '../runtime/error.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { inChannel } from './channel.ts'
import { commands, refusalOf } from './commands.ts'
import { amendTurn, readTurn, type Turn } from './turn.ts'

export interface Order {
  name: string
  args: unknown
  /** An order that is repeated under its key gets its first result, and has no second effect. */
  key?: string
}

export async function perform(runtime: Runtime, caller: Turn, order: Order): Promise<unknown> {
  const { name, key } = order
  const command = Object.hasOwn(commands, name) ? commands[name] : undefined
  if (!command) throw new RequestError('not_found', `There is no command "${name}".`)
  const args = validator(command.takes)(order.args)
  if (!args.ok) throw new RequestError('invalid_request', `Invalid ${name}: ${args.problem}`)
  await command.prepare?.(runtime, caller, args.value)

  return inChannel(runtime, caller.channelId, async (room) => {
    // Read again under the lock: the turn may have sent, or ended, since the caller saw it.
    const turn = await readTurn(room.tx.sql, caller.runId)
    if (!turn || turn.ending) throw new RequestError('invalid_token', 'The turn has ended.')
    if (key !== undefined && turn.call?.key === key) return turn.call.result
    const refusal = refusalOf(command, room.channel, turn)
    if (refusal) throw refusal
    const result = await command.run(room, turn, args.value)
    if (key !== undefined) await amendTurn(room, turn, { call: { key, result } })
    return result
  })
}
