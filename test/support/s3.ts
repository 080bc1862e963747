import { startSeaweed } from '../../bench/seaweed.mjs';
import { scratch, tools } from './tools.js';

export interface S3Server {
  endpoint: string;
  bucket: string;
  /** The `AWS_*` settings that it accepts. */
  env: Record<string, string>;
  stop(): Promise<void>;
}

export const startS3 = (): Promise<S3Server> => startSeaweed(tools.weed, scratch(), tools.env);
