import { Type } from 'typebox'
import { append } from '../context/entries.ts'
import { todoList } from '../context/opening.ts'
import { defineTool, takes } from './tool.ts'

const Todo = takes({
  content: Type.String({ minLength: 1, maxLength: 500 }),
  status: Type.Enum(['pending', 'in_progress', 'completed'], { type: 'string' }),
})

export const todoWrite = defineTool({
  name: 'todo_write',
  description: 'Replace your whole todo list. Give every item, finished ones too.',
  parameters: takes({ todos: Type.Array(Todo, { maxItems: 100 }) }),
  replay: 'atomic',
  async run({ todos }) {
    const open = todos.filter(({ status }) => status !== 'completed').length
    return {
      text: `Saved. ${open} of ${todos.length} left.`,
      effects: [
        append('todos', { todos }),
        { kind: 'publish', event: { type: 'plan', key: 'plan', data: { todos } } },
      ],
    }
  },
})

export const todoRead = defineTool({
  name: 'todo_read',
  description: 'Show your todo list.',
  parameters: takes({}),
  replay: 'repeat',
  run: async (_, { transcript }) => todoList(transcript.todos) || 'The todo list is empty.',
})
