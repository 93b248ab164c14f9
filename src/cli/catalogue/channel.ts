import type { Commands } from './command.ts'

export const channel: Commands = {}
