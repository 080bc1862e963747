import {
  CreateBucketCommand,
  ListObjectVersionsCommand,
  PutObjectLockConfigurationCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { expect, onTestFinished, test } from 'vitest';
import { readSettings } from '../../src/model/settings.js';
import { generateKey } from '../../src/store/keys.js';
import { openStore } from '../../src/store/open.js';
import { startS3 } from '../support/s3.js';
import { scratch } from '../support/tools.js';

test('under Object Lock a store replaces, deletes and fences as usual, and the bucket keeps every version', async () => {
  const { endpoint, env, stop } = await startS3();
  onTestFinished(stop);
  const credentials = { accessKeyId: env.AWS_ACCESS_KEY_ID ?? '', secretAccessKey: env.AWS_SECRET_ACCESS_KEY ?? '' };
  const admin = new S3Client({ endpoint, credentials, region: 'us-east-1', forcePathStyle: true });
  const Bucket = 'locked';
  await admin.send(new CreateBucketCommand({ Bucket, ObjectLockEnabledForBucket: true }));
  const Rule = { DefaultRetention: { Mode: 'COMPLIANCE', Days: 1 } } as const;
  await admin.send(
    new PutObjectLockConfigurationCommand({ Bucket, ObjectLockConfiguration: { ObjectLockEnabled: 'Enabled', Rule } }),
  );

  const settings = { TEMPEH_STORE: `s3://${Bucket}`, TEMPEH_STORE_ENDPOINT: endpoint, TEMPEH_KEY: generateKey() };
  const store = await openStore(readSettings({ ...env, ...settings, TEMPEH_HOME: scratch() }));
  expect([await store.createJson('a/slot', 1), await store.createJson('a/slot', 2)]).toEqual([true, false]);
  await store.putJson('a/slot', 3);
  expect(await store.getJson('a/slot')).toBe(3);
  await store.delete('a/slot');
  expect([await store.getJson('a/slot'), await store.list('a/')]).toEqual([undefined, []]);
  expect(await store.createJson('a/slot', 4)).toBe(true);
  expect((await admin.send(new ListObjectVersionsCommand({ Bucket, Prefix: 'a/' }))).Versions).toHaveLength(3);
});
