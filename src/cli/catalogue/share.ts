import type { Commands } from './command.ts'
import { flag, text } from './options.ts'

const packages = () => import('../commands/packages.ts')
const service = () => import('../commands/hub.ts')

const hub = text('URL', 'The hub, if not that of the settings or the last login')
const data = text('DIR', "The folder for the hub's database")

export const share: Commands = {
  login: {
    summary: 'Check a hub token, and keep it in auth.json',
    options: {
      key: text('TOKEN', 'The token; - reads it from standard input'),
      hub,
      global: flag('For every project, not only this one'),
    },
    examples: ['login --key - --hub https://hub.example.com --global < token.txt'],
    load: async () => (await packages()).login,
  },
  publish: {
    summary: 'Publish an agent, a skill or a tool to the hub',
    takes: '<folder>',
    options: {
      version: text('X.Y.Z', 'By default, the next patch version'),
      hub,
      'dry-run': flag('List what would be sent, and send nothing'),
    },
    examples: ['publish ./reviewer --dry-run', 'publish ./reviewer --version 2.0.0'],
    load: async () => (await packages()).publish,
  },
  install: {
    summary: 'Install a package from the hub into the home folder',
    takes: '<kind/name>',
    options: {
      yes: flag('Agree to the code and permissions that it brings'),
      sha256: text('HASH', 'Only if the archive has this hash'),
      hub,
    },
    examples: ['install agents/reviewer', 'install skills/commit@1.2.0 --yes'],
    load: async () => (await packages()).install,
  },
  'hub start': {
    summary: 'Serve a hub in the foreground: packages, and Ably tokens',
    options: {
      data,
      port: text('N', 'The port (5051); 0 picks one'),
      host: text('ADDRESS', 'The address (127.0.0.1)'),
    },
    examples: ['hub start --data ./hub'],
    load: async () => (await service()).start,
  },
  'hub token': {
    summary: 'Print a new hub token',
    options: { data, user: text('NAME', 'Whose it is; by default, a new user') },
    examples: ['hub token --data ./hub --user ada'],
    load: async () => (await service()).token,
  },
  'hub revoke': {
    summary: 'Revoke a hub token, or all of a user',
    takes: '<token or user>',
    options: { data },
    examples: ['hub revoke ada --data ./hub'],
    load: async () => (await service()).revoke,
  },
}
