import { text } from 'node:stream/consumers';
import type { Job } from './job.js';
import { supervise } from './supervise.js';

const given = await text(process.stdin);
if (given) {
  const job = JSON.parse(given) as Job;
  process.title = `tempeh supervisor ${job.instance}`;
  await supervise(job);
}
process.exit(0);
