import { setTimeout as sleep } from 'node:timers/promises';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { type ErrorCode, errnoOf, TempehError } from '../../model/errors.js';
import { proxyAdvice } from '../../model/http-proxy.js';
import type { Fetcher } from '../../service/fetch.js';
import type { Login } from '../login-file.js';

/** How long to go on trying a server that may have the request. A restart or a failover takes less. */
const PATIENCE_MS = 120_000;
/** And one that cannot have it. This rides out a load balancer's turn to the next server. */
const FIRST_CONTACT_MS = 3000;
/** Errors by which no request has left this machine. */
const NEVER_SENT =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT|SSL|TLS|SIGNATURE/;

export interface Line extends Login {
  fetcher(): Promise<Fetcher>;
  notice(text: string): void;
}

export interface HttpRequest {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** From `/api/v1`, with its query. */
  path: string;
  body?: object | undefined;
  /** The `Idempotency-Key` of a request that changes something. */
  key?: string | undefined;
}

export type ServerEvent = { type: string; result?: unknown };
type Refusal = { error?: { code: ErrorCode; message: string } };

/** An attempt that ended with no answer. */
class Lost extends Error {
  constructor(
    why: string,
    readonly mayHaveArrived = true,
    readonly waitMs = 0,
  ) {
    super(why);
  }
}

/** A request's events, up to its `result`. Where the connection is lost it asks again, and gives no event twice. */
export async function* exchange(line: Line, request: HttpRequest, signal?: AbortSignal): AsyncGenerator<ServerEvent> {
  const body = request.body && JSON.stringify(request.body);
  const seen = new Map<string, number>();
  let lastId: string | undefined;
  let [arrived, lostAt, told] = [false, 0, false];
  for (let pause = 50; ; pause = Math.min(2 * pause, 2000)) {
    const heard = new Map<string, number>();
    try {
      for await (const { id, data } of attempt(line, request, body, lastId, signal)) {
        [arrived, lostAt, told, pause, lastId] = [true, 0, false, 50, id ?? lastId];
        if (data === '') continue;
        const event = JSON.parse(data) as ServerEvent & Refusal & { text: string };
        if (event.error && event.type === 'error') throw new TempehError(event.error.code, event.error.message);
        if (event.type === 'result') return yield event;
        // Events with no number come again from the start.
        const times = id ? Infinity : (heard.get(data) ?? 0) + 1;
        if (times <= (seen.get(data) ?? 0)) heard.set(data, times);
        else {
          if (!id) for (const counts of [heard, seen]) counts.set(data, times);
          if (event.type === 'notice') line.notice(event.text);
          else yield event;
        }
      }
      throw new Lost('it closed the connection');
    } catch (error) {
      signal?.throwIfAborted();
      if (!(error instanceof Lost)) throw error;
      arrived ||= error.mayHaveArrived;
      lostAt ||= Date.now();
      const waited = Date.now() - lostAt;
      const isInDoubt = arrived && request.key !== undefined;
      if (waited > (isInDoubt || seen.size > 0 || lastId || error.waitMs ? PATIENCE_MS : FIRST_CONTACT_MS))
        throw await unreachable(line, error.message, isInDoubt);
      if (waited > FIRST_CONTACT_MS && !told)
        line.notice(`${line.url} does not answer (${error.message}). Still trying.`);
      told ||= waited > FIRST_CONTACT_MS;
      await sleep(Math.max(pause, error.waitMs), undefined, { signal }).catch(() => signal?.throwIfAborted());
    }
  }
}

/** The server's pulse comes as a message with no data. */
async function* attempt(
  line: Line,
  { method, path, key }: HttpRequest,
  body: string | undefined,
  lastId: string | undefined,
  signal: AbortSignal | undefined,
): AsyncGenerator<EventSourceMessage> {
  const headers = {
    authorization: `Bearer ${line.token}`,
    accept: 'text/event-stream',
    ...(body && { 'content-type': 'application/json' }),
    ...(key && { 'idempotency-key': key }),
    ...(lastId && { 'last-event-id': lastId }),
  };
  const fetcher = await line.fetcher();
  try {
    // No redirect is followed, so the token goes only to this address.
    const answer = await fetcher.fetch(`${line.url}/api/v1${path}`, {
      method,
      headers,
      body,
      signal,
      redirect: 'manual',
    });
    if (!answer.ok || !answer.body || !answer.headers.get('content-type')?.startsWith('text/event-stream'))
      throw refusalOf(line, answer.status, await answer.text(), answer.headers.get('retry-after'));
    const messages: EventSourceMessage[] = [];
    const parser = createParser({ onEvent: (one) => messages.push(one), onComment: () => messages.push({ data: '' }) });
    for await (const text of answer.body.pipeThrough(new TextDecoderStream())) {
      parser.feed(text);
      yield* messages.splice(0);
    }
  } catch (error) {
    if (error instanceof TempehError || error instanceof Lost) throw error;
    const why = errnoOf((error as Error).cause) ?? 'the connection was lost';
    throw new Lost(why, !NEVER_SENT.test(why));
  }
}

function refusalOf({ url }: Line, status: number, text: string, retryAfter: string | null): Error {
  let error: Refusal['error'];
  try {
    ({ error } = JSON.parse(text) as Refusal);
  } catch {
    // It is a proxy's own page.
  }
  if (error?.code === 'unavailable' && retryAfter) return new Lost(error.message, false, Number(retryAfter) * 1000);
  if (typeof error?.message === 'string') return new TempehError(error.code, error.message);
  if ([502, 503, 504].includes(status)) return new Lost(`HTTP ${status}`);
  if (status === 413) return new TempehError('invalid-input', `The request is too large for a proxy before ${url}.`);
  return new TempehError(
    'unavailable',
    `${url} does not answer as a Tempeh server does (HTTP ${status}). Check TEMPEH_URL.`,
  );
}

async function unreachable(line: Line, why: string, isInDoubt: boolean): Promise<TempehError> {
  const { latest } = await line.fetcher();
  const direct = /CERT|SIGNATURE/.test(why)
    ? 'Its certificate is not trusted. For a private authority, set NODE_EXTRA_CA_CERTS.'
    : 'Check the address, and that it runs.';
  const remedy = latest ? proxyAdvice(latest.proxy, latest.host) : direct;
  const doubt = isInDoubt ? ' It may have taken the request, which then carries on. Look before you ask again.' : '';
  return new TempehError('unavailable', `The server at ${line.url} cannot be reached (${why}). ${remedy}${doubt}`);
}
