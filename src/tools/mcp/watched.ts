/** Calls `onEnd` once the reader has had all of a stream, unless event ids let it be resumed. */
export function watched(
  body: ReadableStream<Uint8Array>,
  onEnd: () => void,
): ReadableStream<Uint8Array> {
  let isResumable = false
  /** A chunk may end anywhere, so each is read with the end of what came before. */
  let tail = '\n'
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, controller) {
      const text = tail + Buffer.from(bytes).toString('latin1')
      isResumable ||= /[\r\n]id:/.test(text)
      tail = text.slice(-'id:'.length)
      controller.enqueue(bytes)
    },
  })
  const ended = () => isResumable || setImmediate(onEnd)
  void body.pipeTo(writable).then(ended, ended)
  return readable
}
