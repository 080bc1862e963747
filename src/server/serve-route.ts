import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { type Caller, withoutTokens } from '../model/access.js';
import { checkReason } from '../model/audit.js';
import { type ErrorCode, invalid, TempehError } from '../model/errors.js';
import { describeFate } from '../model/fate.js';
import { LIMITS } from '../model/limits.js';
import { scopeOf } from '../model/permissions.js';
import { noteFailure } from '../service/audit/record.js';
import { localBackend } from '../service/local-backend.js';
import { RequestsInMemory } from '../service/open-requests.js';
import type { Session } from '../service/session.js';
import { StoredRequests, withdrawCall } from '../service/stored-requests.js';
import { Receipt } from '../store/receipts.js';
import { Answer } from './answer.js';
import { parsePart } from './body.js';
import { Gate } from './gate.js';
import type { Call, GuardedRoute, OpenCall, Route, Server } from './route.js';
import { pathSchema } from './schemas/common.js';

/** How long a request stays open after its caller's access has ended. */
const RECHECK_MS = 2000;
const KEY = /^[\w.:-]{8,128}$/;

/** A request whose caller is known. */
export interface Arrival {
  server: Server;
  route: GuardedRoute;
  request: FastifyRequest;
  credential: string;
  caller: Caller;
}

type Stored = { result: unknown } | { error: { code: ErrorCode; message: string } };

/** Checks a request against its route's schemas. */
export function parseCall(server: Server, route: Route, request: FastifyRequest, reply: FastifyReply): OpenCall {
  const body = request.body ?? {};
  if (route.body) parsePart('body', route.body, body);
  const query = route.query && parsePart('query', route.query, request.query);
  return { server, params: paramsOf(route, request), query, body, request, reply };
}

function paramsOf({ path }: Route, { params }: FastifyRequest): OpenCall['params'] {
  return parsePart('path', pathSchema(path), params) as OpenCall['params'];
}

/** Checks the route's rule, which needs no body. A refusal goes in the audit trail. */
export function checkRule(arrival: Arrival, gate = gateFor(arrival)): Promise<void> {
  const params = paramsOf(arrival.route, arrival.request);
  return refusing(arrival, () => gate.pass(arrival.route.rule, params));
}

/** Answers a request, unless its caller may not make it. `explain` turns any error into one that may be sent. */
export async function serveRoute(arrival: Arrival, reply: FastifyReply, explain: (error: unknown) => TempehError) {
  const { server, route, request, caller } = arrival;
  const gate = gateFor(arrival);
  await checkRule(arrival, gate);
  const parsed = parseCall(server, route, request, reply);
  await refusing(arrival, async () => route.authorize?.({ ...parsed, gate }));

  const { store } = server.session;
  const receipt = route.repeat && new Receipt(store, caller.name, keyOf(request));
  const requests = receipt ? await StoredRequests.open(store, receipt, fingerprintOf(request)) : new RequestsInMemory();
  const answer = new Answer(reply, route.numbered ?? false);
  const session: Session = { ...sessionFor(arrival), requests, notice: (text) => answer.notice(text) };
  const emit = answer.event.bind(answer);
  const { signal, streams } = answer;
  const call: Call = { ...parsed, caller, gate, session, backend: localBackend(session), streams, emit, signal };

  void untilAccessEnds(arrival, answer.signal).then(async (lapse) => {
    if (!lapse) return;
    const withdrawn = receipt && (await withdrawCall(session, receipt).catch(() => undefined));
    answer.fail(new TempehError(lapse.code, [lapse.message, ...(withdrawn ?? []).map(describeFate)].join(' ')));
  });
  const work = () => route.handle(call);
  await (receipt && route.repeat === 'answer' ? onlyOnce(receipt, requests.repeats, work) : work()).then(
    (result) => answer.result(result),
    (error) => answer.signal.aborted || answer.fail(explain(error)),
  );
}

const gateFor = ({ server, caller }: Arrival) =>
  new Gate(server.session.store, caller, () => server.identities.selectingLabels());

function sessionFor(arrival: Arrival): Session {
  const { server, route, request, caller } = arrival;
  const { reason } = Object(request.body);
  const action = typeof route.rule === 'string' ? 'read' : route.rule.action;
  return {
    ...server.session,
    by: caller.name,
    reason: typeof reason === 'string' ? checkReason(withoutTokens(reason.slice(0, LIMITS.reasonLength))) : undefined,
    bounds: {
      visible: scopeOf(caller, 'read'),
      within: scopeOf(caller, action),
      mayCancel: (run) => gateFor(arrival).mayWithRun(run, 'operate'),
    },
  };
}

function refusing<T>(arrival: Arrival, check: () => Promise<T>): Promise<T> {
  const { route, request } = arrival;
  if (!route.audit) return check();
  const { name, id } = request.params as { name?: string; id?: string };
  const on = typeof route.rule === 'string' ? undefined : route.rule.on;
  const subject = on === 'run' ? { run: id } : on?.startsWith('instance') && { instance: name };
  return noteFailure(sessionFor(arrival), { action: route.audit, ...subject }, check);
}

function keyOf({ headers }: FastifyRequest): string {
  const key = headers['idempotency-key'] ?? crypto.randomUUID();
  if (typeof key === 'string' && KEY.test(key)) return key;
  throw invalid('An Idempotency-Key is 8 to 128 letters, digits and . _ : -. A UUID will do.');
}

const fingerprintOf = ({ method, url, body }: FastifyRequest) =>
  createHash('sha256')
    .update(`${method} ${url} `)
    .update(JSON.stringify(body ?? {}))
    .digest('hex');

/** A failure that may pass is not kept, so that it is worth trying again. */
async function onlyOnce(receipt: Receipt, repeats: boolean, work: () => Promise<unknown>): Promise<unknown> {
  let stored = repeats ? await receipt.get<Stored>('answer') : undefined;
  if (!stored) {
    const own = await work().then(
      (result): Stored => ({ result }),
      (error): Stored => {
        if (!(error instanceof TempehError) || error.code === 'unavailable') throw error;
        return { error: { code: error.code, message: error.message } };
      },
    );
    // The work is done, and its caller must hear that even if the store has failed since.
    stored = (await receipt.add('answer', own).catch(() => ({ value: own }))).value;
  }
  if ('error' in stored) throw new TempehError(stored.error.code, stored.error.message);
  return stored.result;
}

/** Gives the refusal once the caller would no longer be let in, or nothing once the request is over. */
async function untilAccessEnds(arrival: Arrival, over: AbortSignal): Promise<TempehError | undefined> {
  const { server, route, request, credential } = arrival;
  const asFirst = JSON.stringify(arrival.caller.grants);
  for (;;) {
    try {
      await sleep(RECHECK_MS, undefined, { signal: over });
      const caller = await server.identities.authenticate(credential);
      await gateFor({ ...arrival, caller }).pass(route.rule, paramsOf(route, request));
      // What it was allowed rested on its grants. A caller who sends it again is judged by the new ones.
      if (JSON.stringify(caller.grants) !== asFirst) return void request.raw.socket.destroy();
    } catch (error) {
      if (over.aborted) return undefined;
      // An outage ends nobody's access, and the request can learn nothing new during one.
      if (error instanceof TempehError && error.code !== 'unavailable') return error;
    }
  }
}
