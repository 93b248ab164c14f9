// Corners of the grammar where bash and the parser can disagree on what is text and what runs.
import type { SyntaxNode } from 'unbash'

export function isAmbiguous(node: SyntaxNode): boolean {
  // Which `$` opens an expansion, after another one or before a continued line.
  if (node.type === 'Word') return /\$\\\n|\$\$[{([']/.test(node.text)
  if (node.type !== 'ParameterExpansion') return false

  // Inside `${…}`, whether quotes protect what they hold depends on the operator, on the quotes or
  // heredoc around it, and on the version of bash. They are trusted only where nothing could run.
  const inner = node.text.slice(2).replace(/\$'(\\[nrt]|[\w ])*'/g, '')
  return /[<>]\(/.test(inner) || (/'|\\"/.test(inner) && /[$`(]/.test(inner))
}
