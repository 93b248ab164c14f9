// How an option is declared, and those that several commands take.

export interface Option {
  type: 'string' | 'boolean'
  help: string
  /** What the help calls a string option's value. */
  value?: string
  multiple?: boolean
  short?: string
}

export const flag = (help: string): Option => ({ type: 'boolean', help })
export const text = (value: string, help: string): Option => ({ type: 'string', value, help })
export const texts = (value: string, help: string): Option => ({
  ...text(value, help),
  multiple: true,
})

export const commonOptions = {
  project: text('DIR', 'The project, if not the one around the current folder'),
  json: flag('Print JSON'),
  help: { ...flag('Explain a command'), short: 'h' },
  version: flag('Print the version'),
}

export const allow = texts(
  'RULE',
  'Allow without asking, such as "bash(npm test *)"; may be repeated',
)
export const workspace = text('DIR', 'The folder that tools work in')
export const detach = flag('Do not follow the run; needs a running server')
export const message = { ...text('TEXT', 'Words for the agent'), short: 'm' }
