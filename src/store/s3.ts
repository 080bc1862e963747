import { createHash, getFips, randomBytes } from 'node:crypto';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type * as Sdk from '@aws-sdk/client-s3';
import { errnoOf, TempehError } from '../model/errors.js';
import { httpProxyVariables, proxyAdvice } from '../model/http-proxy.js';
import { type BlobEntry, type Blobs, byKey, checkKey, checkPrefix, isKey } from './blobs.js';
import { causeOf, isTransient, nameOf, remedyOf, statusOf } from './s3-errors.js';
import type { RoutingHandler } from './s3-routes.js';

export interface S3Options {
  /** `s3://bucket/prefix` */
  location: string;
  endpoint?: string;
  /** `AWS_*` settings and the proxy variables. What they leave open, the SDK's usual chain decides. */
  env: NodeJS.ProcessEnv;
  /** How long a request may make no progress. */
  stallMs?: number;
}

/** Rides out throttling and a brief restart in at most 3 s of waiting. Longer outages are the caller's to judge. */
const ATTEMPTS = 6;
const FIRST_BACKOFF_MS = 100;
/** A silent server costs a whole stall each time, so it gets fewer tries. */
const STALLED_ATTEMPTS = 2;
const STALL_MS = 10_000;
/** The SDK's connection timer also runs while a request waits for a free socket, so it must never have to. */
const DIRECT = {
  connectionTimeout: 3_000,
  httpAgent: { maxSockets: Number.POSITIVE_INFINITY },
  httpsAgent: { maxSockets: Number.POSITIVE_INFINITY },
};
/** An upload shows no progress, so it gets the time that it would need on a link this slow. */
const SLOWEST_BYTES_PER_MS = 100;
/** No key can spell it, so listings leave it out. */
const PROBE = '~conditional-write-probe';

interface Attempt {
  abortSignal: AbortSignal;
  progress(): void;
}

/** Blobs as objects in an S3 bucket, or on any server that honours `If-None-Match: *`. */
export class S3Blobs implements Blobs {
  readonly #sdk: typeof Sdk;
  readonly #client: Sdk.S3Client;
  readonly #options: S3Options;
  readonly #routes: RoutingHandler | undefined;
  readonly #bucket: string;
  readonly #prefix: string;

  private constructor(sdk: typeof Sdk, options: S3Options, routes: RoutingHandler | undefined) {
    const [bucket = '', ...folders] = options.location.slice('s3://'.length).split('/');
    this.#sdk = sdk;
    this.#client = new sdk.S3Client(clientConfig(options, routes));
    this.#routes = routes;
    this.#options = options;
    this.#bucket = bucket;
    this.#prefix = folders.map((folder) => `${folder}/`).join('');
  }

  /** The SDK is slow to load, so a directory store never does. */
  static async connect(options: S3Options): Promise<S3Blobs> {
    // Its notice about future Node versions would otherwise end up in every command's output.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
    const proxied = Object.keys(httpProxyVariables(options.env)).length > 0;
    const routes = proxied ? new (await import('./s3-routes.js')).RoutingHandler(options.env, DIRECT) : undefined;
    return new S3Blobs(await import('@aws-sdk/client-s3'), options, routes);
  }

  async get(key: string): Promise<Uint8Array | undefined> {
    checkKey(key);
    return this.#request(`read ${key}`, 0, (attempt) => this.#read(key, attempt));
  }

  async put(key: string, bytes: Uint8Array): Promise<void> {
    checkKey(key);
    await this.#request(`write ${key}`, bytes.length, ({ abortSignal }) =>
      this.#client.send(new this.#sdk.PutObjectCommand(this.#upload(key, bytes)), { abortSignal }),
    );
  }

  async create(key: string, bytes: Uint8Array): Promise<boolean> {
    checkKey(key);
    return this.#request(`write ${key}`, bytes.length, async (attempt) => {
      if (await this.#writeIfAbsent(key, bytes, attempt)) return true;
      // The object in the way may be this very write, from an attempt whose answer was lost.
      const found = await this.#read(key, attempt);
      if (!found) throw new Error('the object was deleted while it was being written');
      return found.equals(bytes);
    });
  }

  async list(prefix: string, opts: { after?: string } = {}): Promise<BlobEntry[]> {
    const found: BlobEntry[] = [];
    for await (const page of this.walk(prefix, opts)) found.push(...page);
    // Directory buckets and some other servers list in an order of their own.
    return found.sort(byKey);
  }

  async *walk(prefix: string, opts: { after?: string } = {}): AsyncGenerator<BlobEntry[]> {
    checkPrefix(prefix);
    const query: Sdk.ListObjectsV2CommandInput = {
      Bucket: this.#bucket,
      Prefix: this.#prefix + prefix,
      StartAfter: opts.after && opts.after > prefix ? this.#prefix + opts.after : undefined,
    };
    do {
      const page = await this.#request(`list ${prefix || 'its contents'}`, 0, ({ abortSignal }) =>
        this.#client.send(new this.#sdk.ListObjectsV2Command(query), { abortSignal }),
      );
      yield (page.Contents ?? []).flatMap(({ Key = '', Size = 0, LastModified, ETag: etag }) => {
        const key = Key.slice(this.#prefix.length);
        const isWanted = isKey(key) && key > (opts.after ?? '');
        return isWanted ? { key, size: Size, modifiedMs: LastModified?.getTime() ?? Date.now(), etag } : [];
      });
      query.ContinuationToken = page.NextContinuationToken;
    } while (query.ContinuationToken);
  }

  async delete(key: string): Promise<void> {
    checkKey(key);
    await this.#request(`delete ${key}`, 0, ({ abortSignal }) =>
      this.#client.send(new this.#sdk.DeleteObjectCommand(this.#object(key)), { abortSignal }),
    );
  }

  async touch(key: string): Promise<boolean> {
    checkKey(key);
    const object = this.#object(key);
    const copy = { ...object, CopySource: `${object.Bucket}/${object.Key}`, MetadataDirective: 'REPLACE' as const };
    // On any failure the caller writes the blob afresh, which retries and reports what is wrong.
    return this.#client
      .send(new this.#sdk.CopyObjectCommand(copy), { abortSignal: AbortSignal.timeout(STALL_MS) })
      .then(
        () => true,
        () => false,
      );
  }

  /** Fencing rests on put-if-absent, and some servers take the header and overwrite all the same. */
  async requireConditionalWrites(): Promise<void> {
    const refusesOverwrite = () =>
      this.#request('test conditional writes', 0, (attempt) =>
        this.#writeIfAbsent(PROBE, randomBytes(8), attempt).then(
          (written) => !written,
          (error) => {
            // Whoever may not write can overwrite nothing, and may still read.
            if (nameOf(error) === 'AccessDenied') return true;
            if (statusOf(error) === 501) return false;
            throw error;
          },
        ),
      );
    // In a new store the first write makes the probe, and the second one meets it.
    if ((await refusesOverwrite()) || (await refusesOverwrite())) return;
    throw new TempehError(
      'refused',
      `The server of ${this.#options.location} does not honour If-None-Match, so two workers could overwrite each other's records. Use Amazon S3, or a server with conditional writes.`,
    );
  }

  #object(key: string) {
    return { Bucket: this.#bucket, Key: this.#prefix + key };
  }

  /** Object Lock demands a checksum. MD5 is the one that other servers take too, but directory buckets and FIPS do not. */
  #upload(key: string, bytes: Uint8Array): Sdk.PutObjectCommandInput {
    const digest = (algorithm: string) => createHash(algorithm).update(bytes).digest('base64');
    const noMd5 = this.#bucket.endsWith('--x-s3') || getFips();
    const upload = { ...this.#object(key), Body: bytes };
    return noMd5
      ? { ...upload, ChecksumAlgorithm: 'SHA256', ChecksumSHA256: digest('sha256') }
      : { ...upload, ContentMD5: digest('md5') };
  }

  async #writeIfAbsent(key: string, bytes: Uint8Array, { abortSignal }: Attempt): Promise<boolean> {
    const put = new this.#sdk.PutObjectCommand({ ...this.#upload(key, bytes), IfNoneMatch: '*' });
    try {
      await this.#client.send(put, { abortSignal });
      return true;
    } catch (error) {
      if (statusOf(error) === 412) return false;
      throw error;
    }
  }

  async #read(key: string, { abortSignal, progress }: Attempt): Promise<Buffer | undefined> {
    try {
      const { Body } = await this.#client.send(new this.#sdk.GetObjectCommand(this.#object(key)), { abortSignal });
      const chunks: Buffer[] = [];
      for await (const chunk of Body as Readable) {
        chunks.push(chunk);
        progress();
      }
      return Buffer.concat(chunks);
    } catch (error) {
      // A missing bucket is a 404 too, and so is a gateway's own error page.
      if (nameOf(error) === 'NoSuchKey') return undefined;
      throw error;
    }
  }

  /** Retries here and not in the SDK, which retries neither a 409 nor a body that breaks off. */
  async #request<T>(what: string, uploadBytes: number, send: (attempt: Attempt) => Promise<T>): Promise<T> {
    const stallMs = (this.#options.stallMs ?? STALL_MS) + uploadBytes / SLOWEST_BYTES_PER_MS;
    for (let attempt = 1, stalls = 0; ; attempt++) {
      const abort = new AbortController();
      const timer = setTimeout(() => abort.abort(), stallMs);
      try {
        return await send({ abortSignal: abort.signal, progress: () => timer.refresh() });
      } catch (error) {
        // Our own error comes from the routing, and says what is wrong with a proxy variable.
        if (error instanceof TempehError) throw this.#failure(what, error.message);
        // The SDK also calls a reset connection a time-out, but leaves its code on it.
        if (abort.signal.aborted || (nameOf(error) === 'TimeoutError' && !errnoOf(error))) stalls++;
        if (attempt === ATTEMPTS || stalls === STALLED_ATTEMPTS || !isTransient(error)) {
          const cause = abort.signal.aborted ? 'no answer in time' : causeOf(error);
          // The server's own error has come through the proxy.
          const way = (error as { Code?: string }).Code ? undefined : this.#routes?.latest;
          const remedy = way ? `${remedyOf(error)} ${proxyAdvice(way.proxy, way.host)}` : remedyOf(error);
          throw this.#failure(`${what} (${cause})`, remedy);
        }
      } finally {
        clearTimeout(timer);
      }
      await sleep(FIRST_BACKOFF_MS * 2 ** (attempt - 1) * (0.5 + Math.random() / 2));
    }
  }

  #failure(what: string, remedy: string): TempehError {
    return new TempehError('unavailable', `The store at ${this.#options.location} could not ${what}. ${remedy}`);
  }
}

const quiet = () => undefined;

function clientConfig({ endpoint: own, env }: S3Options, routes: RoutingHandler | undefined): Sdk.S3ClientConfig {
  const endpoint = own || env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL || undefined;
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  return {
    endpoint,
    forcePathStyle: endpoint !== undefined,
    region: env.AWS_REGION || env.AWS_DEFAULT_REGION || (endpoint && 'us-east-1'),
    followRegionRedirects: true,
    profile: env.AWS_PROFILE || undefined,
    credentials:
      accessKeyId && secretAccessKey
        ? { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN || undefined }
        : undefined,
    maxAttempts: 1,
    // It would warn, in plain text, of a profile beside the keys that modules get. That is what a store's profile is for.
    logger: { debug: quiet, info: quiet, warn: quiet, error: quiet },
    requestHandler: routes ?? DIRECT,
    // Large writes would send `Expect`, which some proxies refuse and which garbles a request that is forwarded.
    ...(routes && { expectContinueHeader: false }),
    // The cipher already authenticates every blob, and many S3-compatible servers reject the SDK's own checksums.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
  };
}
