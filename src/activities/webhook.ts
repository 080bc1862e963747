import { createHmac } from 'node:crypto';
import { TempehError } from '../model/errors.js';
import type { Notice } from '../model/notices.js';
import { printable } from '../model/printable.js';

export interface Webhook {
  url: string;
  secret: string;
}

const TIMEOUT_MS = 20_000;

/** Posts a notice, signed over its time and body. Errors never name the address: a chat tool's is a secret. */
export async function deliverWebhook(webhook: Webhook | undefined, notice: Notice): Promise<void> {
  if (!webhook) throw new TempehError('unavailable', 'This worker has no webhook. Give every worker the same one.');
  const body = JSON.stringify({ ...notice, text: printable(notice.text) });
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = createHmac('sha256', webhook.secret).update(`${timestamp}.${body}`).digest('hex');
  const response = await fetch(webhook.url, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      'tempeh-timestamp': timestamp,
      'tempeh-signature': `sha256=${signature}`,
    },
    body,
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => undefined);
  await response?.body?.cancel();
  if (response?.ok) return;
  throw new TempehError(
    'unavailable',
    response ? `The webhook answered ${response.status}.` : 'The webhook did not answer.',
  );
}
