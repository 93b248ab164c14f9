// What the host and the command line both know. The latter must start quickly, so this loads little.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { brand, packageRoot } from '../definitions/brand.ts'

/** The contents of a turn's credential file. */
export interface Credentials {
  url: string
  token: string
  channelId: string
  turnExecutionId: string
}

/** The packaged skill, under this product's name. */
export function channelSkill(): string {
  const text = readFileSync(join(packageRoot, 'docs/skills/channel/SKILL.md'), 'utf8')
  return text.replaceAll('$COMMAND', brand.command)
}
