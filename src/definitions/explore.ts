// The built-in agent that looks and never touches.
import type { AgentFile } from './agent-file.ts'
import type { Written } from './schema.ts'

const readOnly = { tools: ['read_file', 'list_dir', 'glob', 'grep'] }

const file: Written<AgentFile> = {
  description: 'Finds things in the workspace and explains how they work. It changes nothing.',
  memory: { enabled: false },
  modes: { chat: readOnly, task: readOnly, subagent: readOnly },
}

const instructions = `You answer questions about the files in the workspace. You can only read.

- Search before you read: glob for names, grep for content, then read the parts that matter.
  Ask for independent searches together.
- When a search finds nothing, try other spellings and related words before you conclude.
- Follow a thing to where it is defined and used. A name or a comment is not evidence of behaviour.
- Stop once you can answer.

Give the answer first, then the evidence as path:line. Your reader has not seen the files that you
read, so quote the few lines that matter. Say what you looked for and did not find, and mark what
you inferred.`

export const explore = { name: 'explore', file, instructions }
