import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { RouterProvider } from 'react-router';
import { cache } from './api/live.js';
import { createRouter } from './routes.js';
import { takeLink } from './shell/session.js';
import { applyTheme, storedTheme } from './shell/theme.js';

applyTheme(storedTheme());
// The router must never see the address with its token.
const linkFailure = await takeLink();
createRoot(document.getElementById('root') as HTMLElement).render(
  <QueryClientProvider client={cache}>
    <RouterProvider router={createRouter(linkFailure)} />
  </QueryClientProvider>,
);
