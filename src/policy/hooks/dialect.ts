// How a call is put to a hook: in our words, or in Claude Code's for scripts that were written for it.
import { type Project, resolvePath } from '../../definitions/project.ts'
import { CLAUDE_TOOLS } from '../../definitions/rules.ts'

type Input = Record<string, unknown>

export interface Dialect {
  /** What a matcher may call a tool. The first is the name that the hook is told. */
  names(tool: string): string[]
  input(tool: string, args: unknown): unknown
  /** The reverse of `input`. */
  args(tool: string, input: Input): Input
  response(tool: string, args: unknown, result: string): unknown
  variables: Record<string, string>
  /** Whether a hook that exits with an error other than 2 has merely no opinion. */
  lenient: boolean
}

export const NATIVE: Dialect = {
  names: (tool) => [tool],
  input: (_, args) => args,
  args: (_, input) => input,
  response: (_tool, _args, result) => result,
  variables: {},
  lenient: false,
}

/** Our names for arguments, and theirs. */
const RENAMED = new Map<string, [string, string][]>([
  ['bash', [['timeoutSeconds', 'timeout']]],
  ['read_file', [['path', 'file_path']]],
  ['write_file', [['path', 'file_path']]],
  ['edit_file', [['path', 'file_path']]],
  [
    'agent_spawn',
    [
      ['agent', 'subagent_type'],
      ['instruction', 'prompt'],
    ],
  ],
  [
    'skill',
    [
      ['name', 'skill'],
      ['arguments', 'args'],
    ],
  ],
])

export function claudeDialect(project: Project, workspace: string): Dialect {
  function names(tool: string): string[] {
    return [
      ...[...CLAUDE_TOOLS].filter(([, ours]) => ours === tool).map(([theirs]) => theirs),
      tool,
    ]
  }

  function input(tool: string, args: unknown): Input {
    const ours: Input = typeof args === 'object' ? { ...args } : {}
    if (names(tool).length === 1) return ours
    if (typeof ours.path === 'string') ours.path = resolvePath(workspace, ours.path, project.env)
    if (typeof ours.timeoutSeconds === 'number') ours.timeoutSeconds *= 1000
    return rename(ours, RENAMED.get(tool) ?? [])
  }

  return {
    names,
    input,
    args(tool, theirs) {
      const args = rename(theirs, RENAMED.get(tool)?.map(([a, b]) => [b, a]) ?? [])
      if (tool !== 'bash') return args
      if (typeof args.timeoutSeconds === 'number')
        args.timeoutSeconds = Math.ceil(args.timeoutSeconds / 1000)
      // Their Bash takes a description, which ours would refuse.
      delete args.description
      return args
    },
    response(tool, args, result) {
      if (tool === 'bash') return { stdout: result, stderr: '', interrupted: false }
      const filePath = input(tool, args).file_path
      return filePath !== undefined && RENAMED.has(tool) ? { filePath, output: result } : result
    },
    variables: { CLAUDE_PROJECT_DIR: project.root },
    lenient: true,
  }
}

function rename(input: Input, pairs: [string, string][]): Input {
  const renamed = new Map(pairs)
  return Object.fromEntries(
    Object.entries(input).map(([key, value]) => [renamed.get(key) ?? key, value]),
  )
}
