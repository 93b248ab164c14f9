import type { Redirect } from 'unbash'
import { wordOf } from './words.ts'

export type Effect =
  | { kind: 'none' }
  | { kind: 'file'; reads: boolean; writes: boolean }
  /** Opens standard output or error afresh: harmless unless a readable file was put there. */
  | { kind: 'reopen' }
  | { kind: 'doubt'; reason: string }

export function effectOf({ operator, descriptor, target }: Redirect): Effect {
  if (!target || descriptor?.type === 'FileDescriptorVariable') {
    return { kind: 'doubt', reason: 'a redirect keeps its descriptor in a variable' }
  }
  const { value } = wordOf(target)
  if (operator.endsWith('&')) {
    if (/^(\d+-?|-)$/.test(value)) return { kind: 'none' }
    // Bash expands a file name after `>&` twice, and ends the word after a leading dash.
    if (!/^[\w./][\w./-]*$/.test(value))
      return { kind: 'doubt', reason: `${operator} is given ${target.text}` }
  }
  const isPipe = target.parts?.length === 1 && target.parts[0]?.type === 'ProcessSubstitution'
  const writes = operator.includes('>')
  if (isPipe || /^\/dev\/(null|zero|u?random)$/.test(value)) return { kind: 'none' }
  if (value === '/dev/stdin' && !writes) return { kind: 'none' }
  if (/^\/dev\/(stdout|stderr|fd\/[12])$/.test(value)) return { kind: 'reopen' }
  if (/^\/dev\/(tcp|udp)\//.test(value))
    return { kind: 'doubt', reason: 'a redirect opens a network connection' }
  return { kind: 'file', reads: operator.startsWith('<'), writes }
}

/** Whether a redirect may make standard output or error a file that was opened only for reading. */
export function rewiresOutput({ operator, descriptor, target }: Redirect): boolean {
  const onto =
    descriptor?.type === 'FileDescriptor' ? descriptor.value : operator.startsWith('<') ? 0 : 1
  if (onto !== 1 && onto !== 2) return false
  return operator.endsWith('&') ? !/^[12-]$/.test(target?.value ?? '') : operator === '<'
}
