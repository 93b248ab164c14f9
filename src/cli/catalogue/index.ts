import { channel } from './channel.ts'
import { cluster } from './cluster.ts'
// Every command, under its heading in the help.
import type { Commands } from './command.ts'
import { gettingStarted } from './getting-started.ts'
import { look } from './look.ts'
import { operate } from './operate.ts'
import { theServer } from './server.ts'
import { share } from './share.ts'
import { steer } from './steer.ts'
import { work } from './work.ts'

export const groups: Record<string, Commands> = {
  'Getting started': gettingStarted,
  'The server': theServer,
  Work: work,
  'Answer and steer': steer,
  Look: look,
  Operate: { ...operate, ...cluster },
  Share: share,
  'For hosted agents': channel,
}

export const commands: Commands = Object.fromEntries(Object.values(groups).flatMap(Object.entries))
