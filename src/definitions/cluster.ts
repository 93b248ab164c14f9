// The settings that make a server one node of a cluster.
import { type Static, Type } from 'typebox'
import { brand } from './brand.ts'
import { closed, section } from './schema.ts'

const file = (description: string) => Type.Optional(Type.String({ description, minLength: 1 }))

function name(description: string, options: { default?: string } = {}) {
  return Type.String({
    description,
    pattern: '^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$',
    patternErrorMessage: 'must be up to 64 letters, digits, dots, _ and -',
    ...options,
  })
}

export const ClusterSettings = section('Runs the same agents on PostgreSQL and Temporal.', {
  postgres: Type.Optional(
    Type.String({
      description: 'The database that holds all state. Setting it turns the cluster on.',
      pattern: '^postgres(ql)?://',
      patternErrorMessage: 'must be a postgres:// URL',
    }),
  ),
  temporal: section('The Temporal service, which decides when and where a run advances.', {
    address: Type.String({ description: 'host:port', default: '127.0.0.1:7233', minLength: 1 }),
    namespace: Type.String({ description: 'It must exist.', default: 'default', minLength: 1 }),
    apiKey: Type.Optional(Type.String({ description: 'It turns TLS on.', minLength: 1 })),
    tls: Type.Optional(
      closed(
        {
          caFile: file("The authority of the server's certificate, if not a public one."),
          certFile: file("This node's certificate, for mutual TLS."),
          keyFile: file('The private key of that certificate.'),
          serverName: file("The name in the server's certificate, if not that of the address."),
        },
        { description: 'Turns TLS on, even if empty. Files are PEM, relative to the project.' },
      ),
    ),
  }),
  workspace: Type.Enum(['local', 'shared'], {
    description: 'Whether a session stays with its node, or any node may take it over.',
    default: 'local',
  }),
  name: name('Tells apart clusters that share a Temporal namespace.', { default: brand.command }),
})
export type ClusterSettings = Static<typeof ClusterSettings>
