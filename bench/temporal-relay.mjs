import { once } from 'node:events';
import { connect, constants, createServer } from 'node:http2';

/** @typedef {{ message: Uint8Array } | { status: number, details: string }} Answer */

/**
 * A relay before a Temporal server. It counts the calls of each method, and answers those in `answers` itself.
 * @param {string} address @param {Record<string, Answer>} answers
 */
export async function startTemporalRelay(address, answers = {}) {
  const upstream = connect(`http://${address}`).on('error', () => undefined);
  /** @type {Map<string, number>} */
  const counts = new Map();
  const server = createServer().on('stream', (near, headers) => {
    near.on('error', () => undefined);
    const method = headers[':path']?.split('/').at(-1) ?? '';
    counts.set(method, (counts.get(method) ?? 0) + 1);
    const answer = answers[method];
    if (answer) return respond(near.resume(), answer);
    if (upstream.destroyed) return near.destroy();
    const far = upstream.request(headers).on('error', () => near.destroy());
    let trailers = {};
    far.on('trailers', (sent) => {
      trailers = sent;
    });
    far.on('response', (reply) => {
      if (near.destroyed) return;
      const endStream = 'grpc-status' in reply;
      near.respond(reply, { endStream, waitForTrailers: !endStream });
      if (!endStream) far.pipe(near.on('wantTrailers', () => near.sendTrailers(trailers)));
    });
    near.on('close', () => far.close(constants.NGHTTP2_CANCEL)).pipe(far);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`,
    /** @param {string} method */
    calls: (method) => counts.get(method) ?? 0,
    close() {
      server.close();
      upstream.destroy();
    },
  };
}

/** @param {import('node:http2').ServerHttp2Stream} stream @param {Answer} answer */
function respond(stream, answer) {
  const headers = { 'content-type': 'application/grpc' };
  if ('status' in answer) {
    const failure = { 'grpc-status': answer.status, 'grpc-message': answer.details };
    return stream.respond({ ...headers, ...failure }, { endStream: true });
  }
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(answer.message.length, 1);
  stream.respond(headers, { waitForTrailers: true });
  stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': 0 }));
  stream.end(Buffer.concat([prefix, answer.message]));
}
