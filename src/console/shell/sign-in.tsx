import { LogIn } from 'lucide-react';
import { useLocation } from 'react-router';
import { useCommand } from '../api/command.js';
import { withQuery } from '../api/http.js';
import { PACE, useLive } from '../api/live.js';
import { Button } from '../ui/button.js';
import { Field, formOf } from '../ui/field.js';
import { Notice } from '../ui/notice.js';
import { Loaded } from '../ui/states.js';
import { Prose } from '../ui/text.js';
import { Brand } from './brand.js';

interface Methods {
  people: boolean;
  link: boolean;
  url: string | null;
}

/** It stands in for whatever the address names, which shows once the person is signed in. */
export function SignIn({ why }: { why: string | undefined }) {
  const methods = useLive<Methods>('/auth/methods', {}, { every: PACE.slow });
  const { pathname, search } = useLocation();
  const { run, busy, error } = useCommand();
  const failure = error?.message ?? why;
  return (
    <main className="alone">
      <title>Sign in · Tempeh</title>
      <div className="card stack">
        <Brand />
        <h1>Sign in</h1>
        {failure && <Notice tone="warn" urgent title={failure} />}
        <Loaded live={methods}>
          {({ people, link, url }) => (
            <>
              {link && (
                <p>
                  <Prose text="Open the console's link that `tempeh dev` printed as it started. It signs you in." />
                </p>
              )}
              {people && (
                <a className="button primary" href={withQuery(`${url}/api/v1/auth/login`, { next: pathname + search })}>
                  <LogIn aria-hidden /> Sign in with your organisation
                </a>
              )}
              <form
                className="stack"
                onSubmit={(event) => run({ path: '/auth/cookie', body: { token: formOf(event).token } })}
              >
                <Field
                  {...{ name: 'token', type: 'password', required: true }}
                  label={people || link ? 'Or give a token' : 'Token'}
                  hint="An administrator makes one with `tempeh token create NAME --role viewer`."
                />
                <Button submits kind={people ? 'plain' : 'primary'} busy={busy}>
                  Sign in with the token
                </Button>
              </form>
            </>
          )}
        </Loaded>
      </div>
    </main>
  );
}
