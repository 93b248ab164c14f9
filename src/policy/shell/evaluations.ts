// The places in bash's grammar where text is evaluated a second time, or a variable is set.
import type { ParameterExpansionPart, SyntaxNode } from 'unbash'
import type { Variables } from './variables.ts'
import { ANY_WORDS, HOLE, wordOf } from './words.ts'

/** Tells `variables` what one node does, not counting its children. `source` is the node's script. */
export function noteEvaluations(node: SyntaxNode, source: string, variables: Variables): void {
  switch (node.type) {
    case 'ArithmeticExpansion':
      return variables.evaluate(node.text.replace(/^\$(\(\(|\[)|(\)\)|\])$/g, ''))
    case 'ArithmeticCommand':
      return variables.evaluate(node.body)
    case 'ArithmeticFor':
      return variables.evaluate(
        source.slice(node.pos, node.body.pos).replace(/^for|(do|\{)\s*$/g, ''),
      )
    case 'TestBinary':
      if (!/^-(eq|ne|lt|le|gt|ge)$/.test(node.operator)) return
      variables.evaluate(node.left.text)
      return variables.evaluate(node.right.text)
    case 'TestUnary':
      if (/^-[vR]$/.test(node.operator) && !/^\w+$/.test(node.operand.text)) variables.fill(HOLE)
      return
    case 'Assignment':
      return node.index && variables.evaluate(node.index.text)
    case 'ArrayValue':
      for (const { text } of node.elements) {
        if (text.startsWith('[')) variables.evaluate(/^\[(.*)\]\+?=/s.exec(text)?.[1] ?? text)
      }
      return
    case 'Word':
      // Just before a redirect, `{name[subscript]}` is where the new descriptor is stored.
      if (/^\{\w+\[.*\]\}$/s.test(node.text)) variables.fill(HOLE)
      return
    case 'For':
    case 'Select':
      for (const word of node.wordlist?.map((item) => wordOf(item)) ?? [ANY_WORDS]) {
        const name = node.name.value
        variables.assign({
          ...word,
          source: `${node.type.toLowerCase()} ${name}`,
          value: `${name}=${word.value}`,
        })
      }
      return
    case 'Coproc':
      return variables.fill(HOLE)
    case 'ParameterExpansion':
      return noteExpansion(node, variables)
    default:
      return
  }
}

function noteExpansion(node: ParameterExpansionPart, variables: Variables): void {
  const { parameter, prefix, index, operation } = node
  const isWhole = index?.text === '@' || index?.text === '*'
  if (index && !isWhole) variables.evaluate(index.text)

  const listsNames = operation ? operation.type === 'Names' : isWhole
  if (prefix === '!' && !listsNames) variables.fill(HOLE)

  if (operation?.type === 'Slice') {
    variables.evaluate(operation.offset.text)
    if (operation.length) variables.evaluate(operation.length.text)
  }
  if (operation?.type === 'Default' && operation.operator.endsWith('='))
    variables.fill(index ? HOLE : parameter)
  // `@P` expands a value as a prompt, commands and all.
  const isPrompt = operation?.type === 'Transform' && !/^[QEAKakUuL]$/.test(operation.operand.text)
  if (isPrompt || operation?.type === 'Unknown') variables.evaluate(node.text)
}
