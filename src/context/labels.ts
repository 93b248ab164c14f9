// There is one system message, so whatever else the model must know comes as labelled user-side
// text. After a tool call that text is joined to the last result, where the label is all that tells
// it from the tool's output.

export const NOTE_LABEL = '[Runtime note]'
export const USER_LABEL = '[Message from the user]'

export function fromRuntime(text: string): string {
  return `${NOTE_LABEL}: ${text}`
}

export function fromUser(text: string): string {
  return `${USER_LABEL}: ${text}`
}

export function fromAgent(agent: string, text: string): string {
  // An agent may be called anything, even this.
  return `[Message from ${agent === 'the user' ? 'the agent "the user"' : agent}]: ${unlabelled(text)}`
}

/** Escapes any label in text that is neither ours nor the user's, so that it cannot pass for one. */
export function unlabelled(text: string): string {
  return text.replace(/\[(?=Runtime note\]|Message from )(?<=^[ \t]*\[)/gim, '\\[')
}
