import { Type } from 'typebox'
import type { Memory } from '../context/memory/memory.ts'
import { MAIN, type Scope } from '../context/memory/names.ts'
import { defineTool, takes, type Tool } from './tool.ts'

function optionalScope(description: string) {
  return Type.Optional(Type.Enum(['agent', 'global'], { type: 'string', description }))
}

/** In the words of `memory_read`'s arguments. */
function placeOf(scope: Scope, topic: string): string {
  return topic === MAIN ? `${scope} memory` : `${scope} memory, topic "${topic}"`
}

export function memoryTools(memory: Memory): Tool[] {
  const write = defineTool({
    name: 'memory_write',
    description:
      'Save a fact, preference or lesson for future sessions. Not for progress on this task.',
    parameters: takes({
      content: Type.String({ description: 'One short note that makes sense on its own.' }),
      scope: optionalScope('agent (default): only you. global: every agent in the project.'),
      topic: Type.Optional(
        Type.String({
          description: 'A short name to file details under. Omit for a note you always see.',
        }),
      ),
    }),
    replay: 'keyed',
    access: ({ scope }) => ({ kind: 'plain', asks: scope === 'global' }),
    async run({ content, scope = 'agent', topic }, { agent }) {
      const saved = await memory.write({ agent, scope, topic, content })
      return `${saved.added ? 'Saved' : 'Already saved'} in ${placeOf(scope, saved.topic)}.`
    },
  })

  const read = defineTool({
    name: 'memory_read',
    description: 'Read the notes saved under a topic, or MEMORY.md if you give none.',
    parameters: takes({
      topic: Type.Optional(Type.String()),
      scope: optionalScope("agent: yours. global: the project's."),
      offset: Type.Optional(Type.Integer({ minimum: 0, description: 'To go on after a cut.' })),
    }),
    replay: 'repeat',
    run: (args, { agent }) => memory.read({ ...args, agent }),
  })

  const search = defineTool({
    name: 'memory_search',
    description: "Search your saved notes and the project's. Best matches come first.",
    parameters: takes({ query: Type.String({ description: 'A few keywords.' }) }),
    replay: 'repeat',
    async run({ query }, { agent }) {
      const { hits, total } = await memory.search({ agent, query })
      if (total === 0) return 'No note has any of these words.'
      const shown = hits.map(({ scope, topic, text }) => `[${placeOf(scope, topic)}]\n${text}`)
      if (total > hits.length) shown.push(`[The best ${hits.length} of ${total} matches.]`)
      return shown.join('\n\n')
    },
  })

  return [write, read, search]
}
