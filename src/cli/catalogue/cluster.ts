import type { Commands } from './command.ts'

export const cluster: Commands = {}
