// The settings for reaching an instance from outside, and the names that it and the hub agree on.
import { type Static, Type } from 'typebox'
import { brand } from './brand.ts'
import { section } from './schema.ts'

export const LONGEST_REQUEST_AGE_MS = 3_600_000

/** No `*` or `:`, with which a token for one channel would be a token for many. */
export const InstanceId = Type.String({
  description: 'Names the channel.',
  pattern: '^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$',
  patternErrorMessage: 'must be up to 128 letters, digits, dots, _ and -',
})

export function channelOf(instanceId: string): string {
  return `${brand.command}:instance:${instanceId}`
}

export function isAblyKey(text: string): boolean {
  return /^[^:\s]+:[^:\s]+$/.test(text)
}

function url(description: string) {
  return Type.String({
    description,
    pattern: '^https?://[^\\s/]',
    patternErrorMessage: 'must be an http or https URL',
  })
}

export const AblySettings = section('Opens the whole API on an Ably channel.', {
  enabled: Type.Boolean({ description: 'Connect when the server starts.', default: false }),
  instanceId: Type.Optional(InstanceId),
  tokenEndpoint: Type.Optional(
    url('Issues Ably tokens. By default, the hub that you logged in to.'),
  ),
  key: Type.Optional(Type.String({ description: 'An Ably API key, in place of tokens.' })),
  requestTimeout: Type.Integer({
    description: 'Milliseconds after which a long-poll is answered with what there is.',
    default: 120_000,
    minimum: 1,
    maximum: 86_400_000,
  }),
  maxRequestAge: Type.Integer({
    description: 'Milliseconds after which a request is refused as stale.',
    default: 60_000,
    minimum: 1,
    maximum: LONGEST_REQUEST_AGE_MS,
  }),
  options: Type.Record(Type.String(), Type.Unknown(), {
    description: "Passed to Ably's client.",
    default: {},
  }),
})
export type AblySettings = Static<typeof AblySettings>

export const HubSettings = section('The hub that packages go to and come from.', {
  url: Type.Optional(url('By default, the hub that you logged in to.')),
})
