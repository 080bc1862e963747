import type { Policy } from '../activities/policy.js';
import type { Webhook } from '../activities/webhook.js';
import { parseDuration } from '../model/duration.js';
import { invalid } from '../model/errors.js';

// Settings that only a worker reads.

export function readPolicy(env: NodeJS.ProcessEnv): Policy | undefined {
  const command = env.TEMPEH_POLICY_COMMAND?.trim();
  return command
    ? { command, timeoutMs: parseDuration(env.TEMPEH_POLICY_TIMEOUT || '1m', 'TEMPEH_POLICY_TIMEOUT') }
    : undefined;
}

export function readWebhook({
  TEMPEH_WEBHOOK_URL: url,
  TEMPEH_WEBHOOK_SECRET: secret,
}: NodeJS.ProcessEnv): Webhook | undefined {
  if (!url) return undefined;
  if (!/^https?:\/\/[^/@]+(\/|$)/.test(url) || !URL.canParse(url)) {
    throw invalid('TEMPEH_WEBHOOK_URL must be an http:// or https:// address with no user name or password.');
  }
  if (!secret)
    throw invalid('TEMPEH_WEBHOOK_URL is set, so set TEMPEH_WEBHOOK_SECRET too: every call is signed with it.');
  return { url, secret };
}
