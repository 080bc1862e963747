import type { Policy } from '../activities/policy.js';
import type { Webhook } from '../activities/webhook.js';
import { parseDuration } from '../model/duration.js';
import { invalid } from '../model/errors.js';
import { httpProxyVariables, proxyFor } from '../model/http-proxy.js';

// Settings that only a worker reads.

export function readPolicy(env: NodeJS.ProcessEnv): Policy | undefined {
  const command = env.TEMPEH_POLICY_COMMAND?.trim();
  return command
    ? { command, timeoutMs: parseDuration(env.TEMPEH_POLICY_TIMEOUT || '1m', 'TEMPEH_POLICY_TIMEOUT') }
    : undefined;
}

export function readWebhook(env: NodeJS.ProcessEnv): Webhook | undefined {
  const { TEMPEH_WEBHOOK_URL: url, TEMPEH_WEBHOOK_SECRET: secret } = env;
  if (!url) return undefined;
  if (!/^https?:\/\/[^/@]+(\/|$)/.test(url) || !URL.canParse(url)) {
    throw invalid('TEMPEH_WEBHOOK_URL must be an http:// or https:// address with no user name or password.');
  }
  if (!secret)
    throw invalid('TEMPEH_WEBHOOK_URL is set, so set TEMPEH_WEBHOOK_SECRET too: every call is signed with it.');
  // It throws for a proxy that cannot be used. That stops the worker now, and not each delivery for a day.
  proxyFor(url, env);
  return { url, secret, env: httpProxyVariables(env) };
}
