import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CreateBucketCommand, DeleteObjectCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { listen } from './support.mjs';

const SERVICES = ['master', 'volume', 'filer', 's3'];

/**
 * A real S3 server, SeaweedFS, on loopback, with one empty bucket that already takes writes.
 * @param {string} binary @param {string} dir @param {NodeJS.ProcessEnv} baseEnv
 */
export async function startSeaweed(binary, dir, baseEnv) {
  const credentials = { accessKeyId: 'tempeh-test', secretAccessKey: 'tempeh-test-secret' };
  const env = {
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_REGION: 'us-east-1',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const ports = await freePorts(2 * SERVICES.length);
  const args = [
    ...['server', '-s3', `-dir=${dir}`, '-ip=127.0.0.1', '-ip.bind=127.0.0.1', '-s3.ip.bind=127.0.0.1'],
    ...SERVICES.flatMap((name, i) => [`-${name}.port=${ports[2 * i]}`, `-${name}.port.grpc=${ports[2 * i + 1]}`]),
    ...[`-filer.localSocket=${join(dir, 'filer.sock')}`, `-s3.localSocket=${join(dir, 's3.sock')}`],
    ...['-master.telemetry=false', '-s3.port.iceberg=0', '-master.raftHashicorp', '-master.electionTimeout=1s'],
    ...['-master.volumeSizeLimitMB=256', '-volume.max=64', '-volume.minFreeSpace=0'],
  ];
  const weed = spawn(binary, args, {
    cwd: dir,
    env: { ...baseEnv, ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let log = '';
  weed.stderr.on('data', (chunk) => {
    log = `${log}${chunk}`.slice(-2000);
  });
  const exited = once(weed, 'exit');
  const kill = () => weed.kill('SIGKILL');
  process.once('exit', kill);
  const stop = async () => {
    process.off('exit', kill);
    kill();
    await exited;
  };

  const endpoint = `http://127.0.0.1:${ports[2 * SERVICES.indexOf('s3')]}`;
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  const client = new S3Client({ endpoint, region: env.AWS_REGION, credentials, forcePathStyle: true, maxAttempts: 1 });
  const object = { Bucket: 'tempeh', Key: 'ready' };
  try {
    await patiently(() => client.send(new CreateBucketCommand(object)));
    // The first write returns at once, and the next stalls until the server has made its volumes.
    for (const Body of ['first', 'second', 'third']) {
      await patiently(() => client.send(new PutObjectCommand({ ...object, Body })));
    }
    await client.send(new DeleteObjectCommand(object));
  } catch (cause) {
    await stop();
    throw new Error(`SeaweedFS did not become ready. Its log ends:\n${log}`, { cause });
  } finally {
    client.destroy();
  }
  return { endpoint, bucket: object.Bucket, env, stop };
}

/** Held all at once, so that they differ. @param {number} count */
async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer());
  const urls = await Promise.all(servers.map(listen));
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return urls.map((url) => new URL(url).port);
}

/** @param {() => Promise<unknown>} work */
async function patiently(work) {
  for (const deadline = Date.now() + 90_000; ; await sleep(100)) {
    try {
      return await work();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}
