import {
  type ClientHttp2Session,
  type ClientHttp2Stream,
  constants,
  type IncomingHttpHeaders,
  type OutgoingHttpHeaders,
  type ServerHttp2Stream,
} from 'node:http2';
import { textOf } from '../../model/text.js';
import { frame, unframe } from './wire.js';

/** The engine shows the message of `unknown`. For `unavailable` it says only "Plugin did not respond". */
export const STATUS = { ok: '0', unknown: '2', unimplemented: '12' } as const;

export const WINDOW_BYTES = 16 * 1024 * 1024;
/** Node's defaults drop a session that has 10 MB in flight, and one resource can be larger than that. */
export const SESSION_OPTIONS = { maxSessionMemory: 4096, settings: { initialWindowSize: WINDOW_BYTES } };

const RESPONSE_HEADERS = { ':status': 200, 'content-type': 'application/grpc' };
/** Leaves room for escaping within the 64 KiB that Node allows a header block. */
const MESSAGE_LENGTH = 6000;

export function openCall(session: ClientHttp2Session, path: string): ClientHttp2Stream {
  const call = session.request({
    ':method': 'POST',
    ':path': path,
    'content-type': 'application/grpc',
    te: 'trailers',
  });
  // Failures show as a close with no status.
  return call.on('error', () => {});
}

/** Resolves when the call has closed, with its status headers unless it was cut off. */
function trailersOf(call: ClientHttp2Stream): Promise<OutgoingHttpHeaders | undefined> {
  let trailers: OutgoingHttpHeaders | undefined;
  const note = (headers: IncomingHttpHeaders) => {
    if (headers['grpc-status'] === undefined) return;
    trailers = Object.fromEntries(Object.entries(headers).filter(([name]) => name.startsWith('grpc-')));
  };
  call.on('response', note).on('trailers', note);
  return new Promise((resolve) => call.on('close', () => resolve(trailers)));
}

/** Makes a call with one message each way. There is a reply when the status is `ok`. */
export async function ask(
  session: ClientHttp2Session,
  path: string,
  request?: Buffer,
): Promise<{ status?: string; message?: Buffer }> {
  const call = openCall(session, path);
  const chunks: Buffer[] = [];
  call.on('data', (chunk: Buffer) => chunks.push(chunk)).end(frame(request));
  const status = (await trailersOf(call))?.['grpc-status']?.toString();
  return { status, message: status === STATUS.ok ? unframe(Buffer.concat(chunks)) : undefined };
}

/**
 * Passes a call to a provider and its messages back, unary or streaming. `body` is the request, if it has been read.
 * The caller ends the engine's stream, with the status returned or, where the provider gave none, its own.
 */
export function relay(
  from: ServerHttp2Stream,
  session: ClientHttp2Session,
  path: string,
  body?: Buffer,
  onReply?: (chunk: Buffer) => void,
): Promise<OutgoingHttpHeaders | undefined> {
  const call = openCall(session, path);
  if (body) call.end(body);
  else from.pipe(call);
  call.on('data', (chunk: Buffer) => {
    onReply?.(chunk);
    if (begin(from)) from.write(chunk);
  });
  from.on('close', () => call.close(constants.NGHTTP2_CANCEL));
  return trailersOf(call);
}

export function reply(stream: ServerHttp2Stream, message?: Buffer): void {
  if (begin(stream)) stream.write(frame(message));
  finish(stream, { 'grpc-status': STATUS.ok });
}

export function fail(stream: ServerHttp2Stream, status: string, text: string): void {
  const message = textOf(Buffer.from(text).subarray(0, MESSAGE_LENGTH));
  finish(stream, { 'grpc-status': status, 'grpc-message': encodeURIComponent(message) });
}

export function finish(stream: ServerHttp2Stream, trailers: OutgoingHttpHeaders): void {
  if (!begin(stream)) return;
  stream.once('wantTrailers', () => stream.sendTrailers(trailers));
  stream.end();
  // A request that nobody read would keep the stream open.
  stream.resume();
}

/** False when the stream can take no more. */
function begin(stream: ServerHttp2Stream): boolean {
  if (stream.destroyed || stream.closed || stream.writableEnded) return false;
  if (!stream.headersSent) stream.respond(RESPONSE_HEADERS, { waitForTrailers: true });
  return true;
}

/** Unlike iterating over the stream, this leaves it open for the answer. */
export function readBody(stream: ServerHttp2Stream): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    stream.on('data', (chunk: Buffer) => chunks.push(chunk));
    stream.on('end', () => resolve(Buffer.concat(chunks)));
    stream.on('close', () => reject(new Error('The engine gave up on the call.')));
  });
}
