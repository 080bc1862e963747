import { createParser } from 'eventsource-parser';
import type { ErrorCode } from '../../model/errors.js';
import { printable } from '../../model/printable.js';

/** A server that is silent for this long counts as gone. Only a read is given up, since it can be repeated freely. */
const READ_MS = 60_000;

export class ApiError extends Error {
  constructor(
    /** `disconnected` where no answer of the server's own came back. */
    readonly code: ErrorCode | 'disconnected',
    message: string,
  ) {
    super(message);
  }
}

/** It may well pass by itself. */
export const isPassing = ({ code }: ApiError): boolean => code === 'disconnected' || code === 'unavailable';

export type Query = Record<string, string | number | boolean | string[] | null | undefined>;

/** A list that is read page by page. */
export interface Page<T> {
  items: T[];
  next: string | null;
}

/** A path in which each value stays one segment. */
export const at = (parts: TemplateStringsArray, ...values: string[]): string =>
  String.raw(parts, ...values.map(encodeURIComponent));

export function withQuery(path: string, query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([key, value]) =>
    [value ?? []].flat().flatMap((one) => (one === '' ? [] : [[key, String(one)]])),
  );
  return pairs.length > 0 ? `${path}?${new URLSearchParams(pairs)}` : path;
}

/** Every text in the answer has its control characters escaped, so that none can reorder or hide what is shown. */
export function read<T>(path: string, signal: AbortSignal): Promise<T> {
  return exchange(path, { signal: AbortSignal.any([signal, AbortSignal.timeout(READ_MS)]) }, async (answer) =>
    JSON.parse(await answer.text(), (_, value) => (typeof value === 'string' ? printable(value) : value)),
  );
}

export interface Command {
  method?: 'POST' | 'PUT' | 'DELETE';
  path: string;
  body?: object;
  /** Answer with the first event of this type, and leave the work to go on. */
  until?: string;
}

export function send<T>({ method = 'POST', path, body = {}, until }: Command, key?: string): Promise<T> {
  const headers = {
    'content-type': 'application/json',
    ...(key && { 'idempotency-key': key }),
    ...(until && { accept: 'text/event-stream' }),
  };
  return exchange(path, { method, headers, body: JSON.stringify(body) }, (answer) =>
    until ? firstEvent(answer, until) : answer.json(),
  );
}

async function exchange<T>(path: string, init: RequestInit, take: (answer: Response) => Promise<T>): Promise<T> {
  try {
    const answer = await fetch(`/api/v1${path}`, init);
    if (answer.ok) return await take(answer);
    throw errorIn(await answer.json());
  } catch (error) {
    throw error instanceof ApiError ? error : new ApiError('disconnected', 'The server cannot be reached.');
  }
}

const errorIn = ({ error }: { error: ApiError }) => new ApiError(error.code, printable(error.message));

async function firstEvent<T>(answer: Response, type: string): Promise<T> {
  const events: { type: string; error: ApiError }[] = [];
  const parser = createParser({ onEvent: ({ data }) => events.push(JSON.parse(data)) });
  const reader = (answer.body as ReadableStream).pipeThrough(new TextDecoderStream()).getReader();
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    parser.feed(chunk.value);
    const found = events.find((event) => event.type === type || event.type === 'error');
    if (!found) continue;
    await reader.cancel();
    if (found.type === 'error') throw errorIn(found);
    return found as T;
  }
  throw new Error('The stream ended early.');
}
