import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readSettings } from '../../src/model/settings.js';
import { generateKey } from '../../src/store/keys.js';
import { openStore } from '../../src/store/open.js';
import { S3Blobs } from '../../src/store/s3.js';
import { scratch } from '../support/tools.js';

/** Answers one request in place of the server. `commit` performs the write that was asked for. */
type Fault = (response: ServerResponse, commit: () => void) => void;

const env = { AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'secret' };
const refuse = (status: number, code: string, message?: string) => (response: ServerResponse) =>
  response
    .writeHead(status)
    .end(`<Error><Code>${code}</Code>${message ? `<Message>${message}</Message>` : ''}</Error>`);

/** The replies that a real server gives too rarely to test against. */
async function faultyS3(faults: Fault[], { conditional = true, stallMs = 60_000, locked = false } = {}) {
  const objects = new Map<string, Buffer>();
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    const { pathname, searchParams } = new URL(request.url ?? '', 'http://127.0.0.1');
    const found = objects.get(pathname);
    const commit = () => objects.set(pathname, body);
    const fault = faults.shift();
    if (fault) return fault(response, commit);
    if (searchParams.has('list-type')) return response.end('<ListBucketResult></ListBucketResult>');
    if (request.method === 'GET') return found ? response.end(found) : refuse(404, 'NoSuchKey')(response);
    if (locked && request.headers['content-md5'] !== createHash('md5').update(body).digest('base64')) {
      const message =
        'Content-MD5 OR x-amz-checksum- HTTP header is required for Put Object requests with Object Lock parameters';
      return refuse(400, 'InvalidRequest', message)(response);
    }
    if (conditional && found && request.headers['if-none-match']) return refuse(412, 'PreconditionFailed')(response);
    commit();
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { objects, endpoint, blobs: await S3Blobs.connect({ location: 's3://bucket', endpoint, env, stallMs }) };
}

test('a create whose answer was lost still wins', async () => {
  const { blobs } = await faultyS3([
    (response, commit) => {
      commit();
      response.destroy();
    },
  ]);
  expect(await blobs.create('slot', Buffer.from('ours'))).toBe(true);
});

test("the store's own credentials are used in place of those that modules get", async () => {
  let headers = {};
  const note: Fault = (response) => {
    headers = response.req.headers;
    refuse(404, 'NoSuchKey')(response);
  };
  const faults = [note];
  const { endpoint } = await faultyS3(faults);
  const own = { TEMPEH_STORE_ACCESS_KEY_ID: 'own', TEMPEH_STORE_SECRET_ACCESS_KEY: 's', TEMPEH_STORE_REGION: 'r-1' };
  const store = { TEMPEH_STORE: 's3://bucket', TEMPEH_STORE_ENDPOINT: endpoint, TEMPEH_KEY: generateKey() };
  const open = (more: object) => openStore(readSettings({ ...env, AWS_SESSION_TOKEN: 'theirs', ...store, ...more }));
  await open(own);
  expect(headers).toMatchObject({ authorization: expect.stringMatching(/Credential=own\/\d+\/r-1\//) });
  expect(headers).not.toHaveProperty('x-amz-security-token');
  await expect(open({ TEMPEH_STORE_ACCESS_KEY_ID: 'own' })).rejects.toThrow('or neither');

  const profiles = join(scratch(), 'credentials');
  writeFileSync(profiles, '[store]\naws_access_key_id = profiled\naws_secret_access_key = s\n');
  // The SDK reads these from the process.
  for (const [name, value] of Object.entries({ ...env, AWS_SHARED_CREDENTIALS_FILE: profiles }))
    vi.stubEnv(name, value);
  vi.stubEnv('AWS_EC2_METADATA_DISABLED', 'true');
  onTestFinished(() => void vi.unstubAllEnvs());
  faults.push((response) => {
    headers = response.req.headers;
    refuse(403, 'AccessDenied')(response);
  });
  const warn = vi.spyOn(console, 'warn');
  await expect(open({ TEMPEH_STORE_PROFILE: 'store' })).rejects.toThrow('AccessDenied');
  expect(warn).not.toHaveBeenCalled();
  expect(headers).toMatchObject({ authorization: expect.stringContaining('Credential=profiled/') });
});

test('a conflict is retried, and may then be won or lost', async () => {
  const faults: Fault[] = [refuse(409, 'ConditionalRequestConflict')];
  const { blobs } = await faultyS3(faults);
  expect(await blobs.create('slot', Buffer.from('first'))).toBe(true);
  faults.push(refuse(409, 'ConditionalRequestConflict'));
  expect(await blobs.create('slot', Buffer.from('second'))).toBe(false);
});

test('throttling, a server error and a body that breaks off are ridden out', async () => {
  const breakOff: Fault = (response) => {
    response.writeHead(200, { 'content-length': 100 }).write('part', () => response.destroy());
  };
  const { blobs, objects } = await faultyS3([refuse(503, 'SlowDown'), refuse(500, 'InternalError'), breakOff]);
  objects.set('/bucket/blob', Buffer.from('whole'));
  expect(await blobs.get('blob')).toEqual(Buffer.from('whole'));
});

test('a server that falls silent, before or during its answer, is unavailable', async () => {
  const midAnswer: Fault = (response) => void response.writeHead(200, { 'content-length': 100 }).write('part');
  const { blobs } = await faultyS3([() => {}, midAnswer], { stallMs: 500 });
  await expect(blobs.get('blob')).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringContaining('no answer in time'),
  });
});

test('a missing bucket or a refusal never reads as an absent blob', async () => {
  const { blobs } = await faultyS3([refuse(404, 'NoSuchBucket'), refuse(403, 'AccessDenied')]);
  await expect(blobs.get('blob')).rejects.toThrow('Create the bucket');
  await expect(blobs.get('blob')).rejects.toThrow('ListBucket');
});

test('a server that ignores If-None-Match is refused before a store is made on it', async () => {
  const { endpoint, objects } = await faultyS3([], { conditional: false });
  const store = { TEMPEH_STORE: 's3://bucket', TEMPEH_STORE_ENDPOINT: endpoint, TEMPEH_KEY: generateKey() };
  await expect(openStore(readSettings({ ...env, ...store, TEMPEH_HOME: scratch() }))).rejects.toThrow('If-None-Match');
  expect(objects.has('/bucket/tempeh-store')).toBe(false);
});

test('a bucket with Object Lock gets the checksum of every write', async () => {
  const { endpoint } = await faultyS3([], { locked: true });
  const settings = { TEMPEH_STORE: 's3://bucket', TEMPEH_STORE_ENDPOINT: endpoint, TEMPEH_KEY: generateKey() };
  const store = await openStore(readSettings({ ...env, ...settings, TEMPEH_HOME: scratch() }));
  await store.putJson('put', 1);
  expect(await store.createJson('created', 2)).toBe(true);
  expect([await store.getJson('put'), await store.getJson('created')]).toEqual([1, 2]);
});

test('a write that was damaged on its way is sent again', async () => {
  const { blobs } = await faultyS3([refuse(400, 'BadDigest')]);
  await blobs.put('blob', Buffer.from('whole'));
  expect(await blobs.get('blob')).toEqual(Buffer.from('whole'));
});

test("an error has the server's own message, and names the KMS rights only where that speaks of KMS", async () => {
  const denied = (right: string) => `User: arn:aws:iam::111122223333:user/ci is not authorized to perform: ${right}`;
  const { blobs } = await faultyS3([
    refuse(403, 'AccessDenied', `${denied('kms:GenerateDataKey')}.`),
    refuse(400, 'KMS.DisabledException', 'The key\n  is disabled.'),
    refuse(403, 'AccessDenied', denied('s3:PutObject')),
    refuse(403, 'AccessDenied'),
    (response) => response.writeHead(403).end('<html><body>Blocked<br></body></html>'),
  ]);
  const failure = () => blobs.put('blob', Buffer.from('x')).catch((error) => error.message);
  expect(await failure()).toMatch(
    /\(403 AccessDenied: User: .* kms:GenerateDataKey\)\. .*kms:GenerateDataKey and kms:Decrypt/,
  );
  expect(await failure()).toMatch(/\(400 KMS.DisabledException: The key is disabled\)\. .*kms:Decrypt/);
  expect(await failure()).toMatch(/perform: s3:PutObject\)\. Check that its credentials/);
  expect(await failure()).toContain('(403 AccessDenied). ');
  expect(await failure()).toContain('(403 Forbidden). ');
});
