import { expect, it } from 'vitest';
import { Tempeh } from '../../dist/index.js';
import { scratch } from '../support/tools.js';

const tempeh = await Tempeh.connect({ env: { TEMPEH_HOME: scratch() } });
const a = tempeh.instance('a');

it.each([
  ['targets', () => a.destroy({ targets: ['x.y'] })],
  ['preview', () => a.apply({ preview: true })],
  ['input', () => a.plan({ module: '.', input: {} })],
  ['dryRun', () => a.state.push('{}', { dryRun: true })],
  ['checkout', () => a.export('.', { checkout: true })],
  ['label', () => tempeh.schedules.set('s', { every: '1h', label: { tier: 'x' } })],
  ['label', () => tempeh.list({ label: { tier: 'x' } })],
  ['preview', () => tempeh.rollout({ labels: { tier: 'x' }, preview: true })],
  ['only', () => tempeh.down({ only: ['a'] })],
  ['dryrun', () => tempeh.gc({ dryrun: true })],
  ['store', () => Tempeh.connect({ store: '/elsewhere' })],
])('refuses the option %s where it would be ignored', async (option, call) => {
  await expect(call()).rejects.toMatchObject({
    code: 'invalid-input',
    message: expect.stringContaining(`no option "${option}"`),
  });
});
