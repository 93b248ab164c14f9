import { Type } from 'typebox'
import { defineTool, takes } from './tool.ts'

export const skill = defineTool({
  name: 'skill',
  description: 'Load a skill: instructions for one kind of job. Then follow them.',
  parameters: takes({
    name: Type.String({ minLength: 1 }),
    arguments: Type.Optional(Type.String()),
  }),
  replay: 'atomic',
  // A skill that forks is a sub-agent.
  waits: true,
  run: (args, { library }) => library.skill(args.name, args.arguments ?? ''),
})
