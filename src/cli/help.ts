import { brand } from '../definitions/brand.ts'
import type { Command, Commands } from './catalogue/command.ts'
import { groups } from './catalogue/index.ts'
import { commonOptions, type Option } from './catalogue/options.ts'

export function overview(): string {
  return [
    `${brand.product} runs LLM agents unattended. Their work survives crashes, and waiting is free.`,
    `Usage: ${brand.command} <command> [options]`,
    ...Object.entries(groups).map(([title, members]) => commandList(title, members)),
    section('Options', optionLines(commonOptions)),
    examplesOf(['demo', 'init', 'run assistant "What does this project do?"', 'run --help']),
    'Exit codes: 0 done, 1 failed, 2 wrong call, 3 the run needs a person.',
  ].join('\n\n')
}

export function commandList(title: string, commands: Commands): string {
  return section(
    title,
    Object.entries(commands).map(([name, { summary }]) => `${name.padEnd(11)} ${summary}`),
  )
}

export function commandHelp(name: string, { summary, takes, options, examples }: Command): string {
  const { project, json } = commonOptions
  return [
    `${summary}.`,
    `Usage: ${[brand.command, name, takes, '[options]'].filter(Boolean).join(' ')}`,
    section('Options', optionLines({ ...options, project, json })),
    examplesOf(examples),
  ].join('\n\n')
}

function optionLines(options: Record<string, Option>): string[] {
  return Object.entries(options).map(([name, { value = '', help, short }]) => {
    const names = `${short ? `-${short}, ` : ''}--${name} ${value}`
    return `${names.padEnd(20)} ${help}`
  })
}

function examplesOf(examples: string[]): string {
  return section(
    'Examples',
    examples.map((example) => `${brand.command} ${example}`),
  )
}

function section(title: string, lines: string[]): string {
  return [`${title}:`, ...lines.map((line) => `  ${line}`)].join('\n')
}
