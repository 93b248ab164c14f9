import { pino, type DestinationStream, type Level, type Logger } from 'pino'
import type { Keyring } from './keyring.ts'

/** JSON lines, with every credential taken out on the way. */
export function createLog(keyring: Keyring, level: Level, destination: DestinationStream): Logger {
  return pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      hooks: { streamWrite: (line) => keyring.secrets().redact(line) },
    },
    destination,
  )
}
