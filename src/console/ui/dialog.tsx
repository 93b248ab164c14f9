import type { ComponentChildren } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import { IconButton } from './icon.tsx'

interface Props {
  title: string
  /** It fills the side of the window. */
  drawer?: boolean
  /** Beside the title. */
  tools?: ComponentChildren
  onClose(this: void): void
  children: ComponentChildren
}

/** Open for as long as it is rendered. The browser holds the focus in it, and handles Escape. */
export function Dialog({ title, drawer, tools, onClose, children }: Props) {
  const element = useRef<HTMLDialogElement>(null)
  useLayoutEffect(() => element.current?.showModal(), [])
  const close = () => element.current?.close()
  return (
    <dialog
      ref={element}
      class={drawer ? 'drawer' : 'modal'}
      aria-label={title}
      onClose={onClose}
      onMouseDown={({ target }) => target === element.current && close()}
    >
      <header>
        <h2>{title}</h2>
        {tools}
        <IconButton name="close" label="Close" onClick={close} />
      </header>
      <div class="body stack" tabIndex={-1} autofocus={drawer}>
        {children}
      </div>
    </dialog>
  )
}
