const PATHS = {
  pause: 'M5.5 3.5v9M10.5 3.5v9',
  play: 'M5 3l8 5-8 5z',
  stop: 'M4 4h8v8H4z',
  fork: 'M4.5 2.5v11M4.5 10c0-3.5 7-1 7-5V2.5M9.5 4.5l2-2 2 2',
  close: 'M4 4l8 8M12 4l-8 8',
  up: 'M4 10l4-4 4 4',
  down: 'M4 6l4 4 4-4',
  bolt: 'M9 2L4 9h4l-1 5 5-7H8z',
  plus: 'M8 3v10M3 8h10',
  theme: 'M8 2a6 6 0 100 12A6 6 0 008 2v12M8 5h3.5M8 8h5M8 11h3.5',
  keys: 'M1.5 4h13v8h-13zM5 9.5h6M4.5 6.5h.01M8 6.5h.01M11.5 6.5h.01',
  leave: 'M6.5 2.5H3v11h3.5M7 8h7M11 5l3 3-3 3',
}

export function Icon({ name }: { name: keyof typeof PATHS }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  )
}

interface Props {
  name: keyof typeof PATHS
  label: string
  /** The key that presses it. */
  shortcut?: string
  disabled?: boolean
  onClick(this: void): void
}

export function IconButton({ name, label, shortcut, ...button }: Props) {
  return (
    <button
      type="button"
      class="quiet square"
      title={label}
      aria-label={label}
      aria-keyshortcuts={shortcut}
      {...button}
    >
      <Icon name={name} />
    </button>
  )
}
