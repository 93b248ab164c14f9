// The frame around every page.
import { useEffect, useState } from 'preact/hooks'
import { logo, product } from './brand.ts'
import { ChannelsPage } from './channel/list.tsx'
import { ChannelPage } from './channel/page.tsx'
import { PACE, useAnswer } from './data/live.ts'
import { keepSecret, useSecret } from './data/secret.ts'
import type { Page, Run, ServerStatus } from './data/shapes.ts'
import { ShortcutHelp, useShortcuts } from './keyboard.tsx'
import { AgentsPage } from './pages/agents.tsx'
import { DaemonsPage } from './pages/daemons.tsx'
import { RunsPage } from './pages/runs.tsx'
import { SignInPage } from './pages/sign-in.tsx'
import { linkTo, usePlace, type Place } from './place.ts'
import { RunPage } from './run/page.tsx'
import { switchTheme } from './theme.ts'
import { IconButton } from './ui/icon.tsx'
import { Empty } from './ui/notices.tsx'

const SECTIONS = { runs: 'Runs', channels: 'Channels', daemons: 'Daemons', agents: 'Agents' }

export function App() {
  const secret = useSecret()
  return secret ? <Console key={secret} /> : <SignInPage />
}

function Console() {
  const { path, query } = usePlace()
  const [section = 'runs', name] = path
  const server = useAnswer<ServerStatus>('/status', {}, PACE.slow).value
  const needy = useAnswer<Page<Run>>('/runs', { needsPerson: true }, PACE.steady)
  useShortcuts()
  useEffect(() => scrollTo(0, 0), [section, name])

  return (
    <>
      <TopBar section={section} server={server} needy={needy.value} />
      <main class="stack">
        {needy.error && (
          <p class="notice warn" role="status">
            {needy.error.message} Trying again; what you see may be out of date.
          </p>
        )}
        {server?.problem && <p class="notice warn">{server.problem}</p>}
        <Content path={path} query={query} needy={needy.value} />
      </main>
    </>
  )
}

function Content({ path: [section = 'runs', name], query, needy }: Place & { needy?: Page<Run> }) {
  if (section === 'runs' && name) return <RunPage key={name} id={name} query={query} />
  if (section === 'runs') return <RunsPage query={query} needy={needy} />
  if (section === 'channels' && name)
    return <ChannelPage key={name} id={name} taskId={query.task} />
  if (section === 'channels') return <ChannelsPage />
  if (section === 'daemons') return <DaemonsPage />
  if (section === 'agents') return <AgentsPage name={name} />
  return (
    <Empty title="There is no such page">
      <a href={linkTo(['runs'])}>See the runs</a>
    </Empty>
  )
}

function TopBar(props: { section: string; server?: ServerStatus; needy?: Page<Run> }) {
  const { section, server, needy } = props
  const [helping, setHelping] = useState(false)
  return (
    <header class="top">
      <a class="brand" href={linkTo(['runs'])}>
        <img src={logo} alt={product} />
        <span aria-hidden="true">{product}</span>
      </a>
      <nav class="tabs" aria-label="Sections">
        {Object.entries(SECTIONS).map(([name, label]) => (
          <a
            key={name}
            href={linkTo([name])}
            aria-current={name === section}
            aria-keyshortcuts={name[0]}
          >
            {label}
            {name === 'runs' && needy?.items[0] && (
              <span class="count" title="Need a person">
                {needy.items.length}
                {needy.nextCursor && '+'}
              </span>
            )}
          </a>
        ))}
      </nav>
      <span class="push" />
      <span class="muted clip wide-only" title={server?.project}>
        {[server?.project.split(/[\\/]/).at(-1), server?.model].filter(Boolean).join(' · ')}
      </span>
      <span class="line tight">
        <span class="wide-only">
          <IconButton name="keys" label="Keyboard" shortcut="?" onClick={() => setHelping(true)} />
        </span>
        <IconButton name="theme" label="Light or dark" shortcut="t" onClick={switchTheme} />
        <IconButton name="leave" label="Sign out" onClick={() => keepSecret(null)} />
      </span>
      {helping && <ShortcutHelp onClose={() => setHelping(false)} />}
    </header>
  )
}
