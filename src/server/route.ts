import type { FastifyReply, FastifyRequest } from 'fastify';
import type * as z from 'zod';
import type { Caller } from '../model/access.js';
import type { Backend } from '../service/backend.js';
import type { Session } from '../service/session.js';
import type { Census } from '../service/views/census.js';
import type { OpenLogs } from '../service/views/open-logs.js';
import type { Gate, Rule } from './gate.js';
import type { Identities } from './identity/index.js';

/** What all requests share. */
export interface Server {
  /** It acts for nobody. Each request gets one of its own that is made from it. */
  session: Session;
  identities: Identities;
  allowUnsandboxed: boolean;
  /** Caches of the store, for the routes that give a screen its window. */
  census: Census;
  logs: OpenLogs;
  /** The address of Temporal's UI. */
  temporalUi: string | undefined;
  log: Log;
}

/** Its fields hold names and counts, never a token, a query or a body. */
export type Log = (level: 'info' | 'warn' | 'error', message: string, fields?: Record<string, unknown>) => void;

interface Declared<Query, Body> {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** Each `:parameter` in it must be a name. */
  path: string;
  summary: string;
  /** What it answers, in words. */
  returns: string;
  query?: z.ZodType<Query>;
  /** A handler gets the body as it was sent, so this may check but not transform. */
  body?: z.ZodType<Body>;
}

export interface OpenCall<Query = unknown, Body = unknown> {
  server: Server;
  params: { name: string; id: string; [other: string]: string };
  query: Query;
  body: Body;
  request: FastifyRequest;
  reply: FastifyReply;
}

export interface Call<Query = unknown, Body = unknown> extends OpenCall<Query, Body> {
  caller: Caller;
  gate: Gate;
  /** These act as the caller, but refuse nothing by themselves. */
  session: Session;
  backend: Backend;
  /** The caller listens for events. */
  streams: boolean;
  /** It never rejects. An event that nobody listens for is dropped. */
  emit(event: { type: string }): Promise<void>;
  /** The caller has gone, or may no longer listen. */
  signal: AbortSignal;
}

/** It needs no token. Its handler may answer through `reply`. */
export interface OpenRoute<Query = unknown, Body = unknown> extends Declared<Query, Body> {
  rule: 'anyone';
  handle(call: OpenCall<Query, Body>): Promise<unknown>;
}

export interface GuardedRoute<Query = unknown, Body = unknown> extends Declared<Query, Body> {
  rule: Exclude<Rule, 'anyone'>;
  /** The action under which a refusal goes in the audit trail. */
  audit?: string;
  /** Its body may be large. */
  uploads?: true;
  /** The token may come as the password of basic authentication. */
  basic?: true;
  /**
   * What a second request with the same `Idempotency-Key` gets: the first one's answer, or else the same work followed
   * from its start. Without this, doing it again is harmless or is refused.
   */
  repeat?: 'answer' | 'follow';
  /** Its events are the same each time, so they are numbered, and `Last-Event-ID` skips those that were seen. */
  numbered?: true;
  /** Checks what only the body tells. It throws to refuse. */
  authorize?(call: Pick<Call<Query, Body>, 'server' | 'params' | 'query' | 'body' | 'gate'>): Promise<unknown>;
  /** Gives plain data. */
  handle(call: Call<Query, Body>): Promise<unknown>;
}

export type Route = OpenRoute | GuardedRoute;

/** These two infer a handler's types from its schemas. */
export const route = <Query, Body>(declared: GuardedRoute<Query, Body>): Route => declared as GuardedRoute;
export const openRoute = <Query, Body>(declared: OpenRoute<Query, Body>): Route => declared as OpenRoute;

/** JSON that is written already, since its numbers must keep every digit. It has no line break. */
export class JsonText {
  constructor(readonly text: string) {}
}
