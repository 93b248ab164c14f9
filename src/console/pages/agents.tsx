// The agents, and a form that gives one of them work.
import { useState } from 'preact/hooks'
import { command, folder } from '../brand.ts'
import { path, post } from '../data/api.ts'
import { PACE, useAnswer } from '../data/live.ts'
import type { Agent, Page, Run } from '../data/shapes.ts'
import { go, linkTo, runLink, useTitle } from '../place.ts'
import { Badge } from '../ui/badge.tsx'
import { Field, Form, LimitFields, limitsIn, TextBox, type Filled } from '../ui/form.tsx'
import { Empty, Loaded, Problem } from '../ui/notices.tsx'
import { RunTable } from './run-table.tsx'

export function AgentsPage({ name }: { name?: string }) {
  const agents = useAnswer<Page<Agent>>('/agents', { limit: 1000 }, PACE.slow)
  useTitle(name ?? 'Agents')
  return (
    <>
      <h1>Agents</h1>
      <Loaded live={agents}>{({ items }) => <Agents agents={items} name={name} />}</Loaded>
    </>
  )
}

function Agents({ agents, name }: { agents: Agent[]; name?: string }) {
  // At first, one of the user's own rather than a built-in one.
  const chosen = name
    ? agents.find((agent) => agent.name === name)
    : (agents.find((agent) => agent.source !== 'built-in' && startableModes(agent).length > 0) ??
      agents[0])
  return (
    <div class="agents">
      <nav class="card flush" aria-label="Agents">
        {agents.map((agent) => (
          <a
            key={agent.name}
            class="row"
            href={linkTo(['agents', agent.name])}
            aria-current={agent === chosen}
          >
            <span class="subject">
              <b class="clip">{agent.name}</b>
              <small class="clip">{agent.description || Object.keys(agent.modes).join(', ')}</small>
            </span>
            {agent.error && <Badge tone="bad">broken</Badge>}
          </a>
        ))}
      </nav>
      {chosen ? (
        <AgentDetail key={chosen.name} agent={chosen} />
      ) : (
        <Empty title="There is no such agent">
          <p>
            An agent is a folder in <code>{folder}/agents/</code> with an <code>AGENT.md</code>. For
            a few to start from:
          </p>
          <pre>{command} init</pre>
        </Empty>
      )}
    </div>
  )
}

function startableModes({ modes }: Agent): string[] {
  return ['task', 'chat'].filter((mode) => mode in modes)
}

function AgentDetail({ agent }: { agent: Agent }) {
  const { name, description, source, model, modes, error, warnings } = agent
  const runs = useAnswer<Page<Run>>('/runs', { agent: name, limit: 5 }, PACE.steady).value?.items
  return (
    <div class="stack">
      <section class="card stack">
        <header class="line wrap">
          <h2 class="large">{name}</h2>
          <span class="muted push">
            {[source, model, Object.keys(modes).join(', ')].filter(Boolean).join(' · ')}
          </span>
        </header>
        {description && <p>{description}</p>}
        {error && <Problem error={{ message: error }} />}
        {warnings.map((warning) => (
          <p key={warning} class="notice warn">
            {warning}
          </p>
        ))}
        {!error && <Start agent={agent} />}
      </section>
      {runs?.[0] && (
        <>
          <header class="line">
            <h2>Recent runs</h2>
            <a class="push" href={linkTo(['runs'], { agent: name })}>
              All of them
            </a>
          </header>
          <RunTable runs={runs} />
        </>
      )}
    </div>
  )
}

function Start({ agent }: { agent: Agent }) {
  const modes = startableModes(agent)
  const [mode, setMode] = useState(modes[0])
  if (!mode)
    return <p class="muted">It takes no tasks or chats: a schedule or an agent starts it.</p>

  async function send(filled: Filled) {
    const { text, workspace } = filled
    const tags = filled.tags?.split(/[\s,]+/).filter(Boolean)
    const run = await (mode === 'chat'
      ? post<Run>(path`/agents/${agent.name}/chat?wait=0`, { message: text, workspace })
      : post<Run>(path`/agents/${agent.name}/tasks`, {
          input: text,
          workspace,
          tags,
          ...limitsIn(filled),
        }))
    go(runLink(run.id))
  }
  const prompt = mode === 'chat' ? 'Your first message' : 'What is to be done'
  return (
    <Form send={send}>
      <div class="chips" role="group" aria-label="Mode">
        {modes.map((each) => (
          <button
            key={each}
            type="button"
            aria-pressed={each === mode}
            onClick={() => setMode(each)}
          >
            {each === 'chat' ? 'Chat' : 'Task'}
          </button>
        ))}
      </div>
      <TextBox name="text" label={prompt} placeholder={prompt} rows={5} required />
      <details>
        <summary>Options</summary>
        <div class="fields">
          <Field label="Workspace">
            <input name="workspace" placeholder="The project" />
          </Field>
          {mode === 'task' && (
            <>
              <Field label="Tags">
                <input name="tags" />
              </Field>
              <LimitFields />
            </>
          )}
        </div>
      </details>
      <div class="line">
        <button class="primary push">Start the {mode}</button>
      </div>
    </Form>
  )
}
