import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { expect, test } from 'vitest';

const SOAK = fileURLToPath(new URL('../../../bench/soak.mjs', import.meta.url));

test('three workers on S3 lose, repeat and leave nothing through kills, outages, a rotation and gc', async () => {
  const args = [SOAK, '--instances', '4', '--kills', '1', '--outage', '5', '--json'];
  const { stdout, stderr } = await execa(process.execPath, args, { reject: false, timeout: 580_000 });
  expect(stdout, stderr).not.toBe('');
  const { problems, made, rows } = JSON.parse(stdout);
  expect({ problems, made }).toEqual({ problems: [], made: 8 });
  // Each phase met its kill and its outage.
  expect(rows.map((row: string[]) => row.slice(2, 4).join())).toEqual(['1,1', '1,1', '1,1']);
}, 600_000);
