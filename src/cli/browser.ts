import { spawn } from 'node:child_process';

/** Only tries, so the caller also prints the link. `BROWSER` names another program, or `none`. */
export function openInBrowser(link: string): void {
  const program = process.env.BROWSER || (process.platform === 'darwin' ? 'open' : 'xdg-open');
  if (program === 'none') return;
  spawn(program, [link], { stdio: 'ignore', detached: true })
    .on('error', () => undefined)
    .unref();
}
