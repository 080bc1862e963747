import { createHmac } from 'node:crypto';
import { TempehError } from '../model/errors.js';
import { proxyAdvice } from '../model/http-proxy.js';
import type { Notice } from '../model/notices.js';
import { printable } from '../model/printable.js';
import { openFetcher } from '../service/fetch.js';

export interface Webhook {
  url: string;
  secret: string;
  /** The proxy variables. */
  env: NodeJS.ProcessEnv;
}

const TIMEOUT_MS = 20_000;

/** Posts a notice, signed over its time and body. Errors never name the address: a chat tool's is a secret. */
export async function deliverWebhook(webhook: Webhook | undefined, notice: Notice): Promise<void> {
  if (!webhook) throw new TempehError('unavailable', 'This worker has no webhook. Give every worker the same one.');
  const body = JSON.stringify({ ...notice, text: printable(notice.text) });
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = createHmac('sha256', webhook.secret).update(`${timestamp}.${body}`).digest('hex');
  const request: RequestInit = {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      'tempeh-timestamp': timestamp,
      'tempeh-signature': `sha256=${signature}`,
    },
    body,
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  };
  const fetcher = await openFetcher(webhook.env);
  const response = await fetcher.fetch(webhook.url, request).catch(() => undefined);
  await response?.body?.cancel().catch(() => undefined);
  await fetcher.close();
  if (response?.ok) return;
  const fault = response ? `The webhook answered ${response.status}.` : 'The webhook did not answer.';
  throw new TempehError('unavailable', fetcher.latest ? `${fault} ${proxyAdvice(fetcher.latest.proxy)}` : fault);
}
