// Apart from the transport, so that describing it does not load Ably's client.
import { Type, type Static } from 'typebox'
import { nullable, Time } from '../../runtime/views.ts'

export const AblyStatus = Type.Object({
  state: Type.Enum(['connecting', 'connected', 'disconnected', 'failed']),
  channel: Type.String(),
  problem: nullable(Type.String({ description: 'Why it is not connected.' })),
  lastGap: nullable(
    Type.Object({ since: Time, until: Time }, { description: 'Messages were lost meanwhile.' }),
  ),
})
export type AblyStatus = Static<typeof AblyStatus>
