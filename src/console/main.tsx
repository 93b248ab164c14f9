import { render } from 'preact'
import { App } from './app.tsx'
import { acceptSignInLink } from './data/secret.ts'
import { applyTheme } from './theme.ts'

applyTheme()
acceptSignInLink()
addEventListener('hashchange', acceptSignInLink)
render(<App />, document.body)
