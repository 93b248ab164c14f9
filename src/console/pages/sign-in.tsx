import { command, logo, product } from '../brand.ts'
import { signIn } from '../data/api.ts'
import { useTitle } from '../place.ts'
import { Field, Form } from '../ui/form.tsx'

/** The address stays as it is, so a shared link leads on to its page. */
export function SignInPage() {
  useTitle('Sign in')
  return (
    <main class="sign-in card stack">
      <img src={logo} alt="" />
      <h1>Sign in to {product}</h1>
      <p class="muted">
        In the project’s folder, run <code>{command} console</code> and open the link that it
        prints. Or paste the server’s secret here.
      </p>
      <Form send={({ secret = '' }) => signIn(secret.trim())}>
        <Field label="Secret">
          <input name="secret" type="password" autocomplete="current-password" required autofocus />
        </Field>
        <button class="primary">Sign in</button>
      </Form>
    </main>
  )
}
