import { StringDecoder } from 'node:string_decoder'

const LONGEST_LINE = 64 * 2 ** 20

/** Gives a function from the next bytes to the lines that they end. It throws at an endless line. */
export function linesOf(): (bytes: Buffer) => string[] {
  const decoder = new StringDecoder()
  let unfinished = ''
  return (bytes) => {
    const lines = decoder.write(bytes).split('\n')
    lines[0] = unfinished + lines[0]
    unfinished = lines.pop() ?? ''
    if (unfinished.length > LONGEST_LINE) throw new Error('sent a message of more than 64 MB')
    return lines
  }
}
