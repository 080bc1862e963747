import { expect, test } from 'vitest';
import { renderQuestion, renderReview } from '../../../src/cli/render/review.js';
import type { Effect } from '../../../src/model/fleet/groups.js';
import { cutWaves, parseWaves } from '../../../src/model/fleet/waves.js';
import { outcomeOf, reviewOf } from './runs.js';

const lines = (parts: Parameters<typeof reviewOf>[0]) => renderReview(reviewOf(parts)).split('\n');
const update: Effect = { action: 'update', address: 'aws_s3_bucket.logs', attributes: ['tags'] };
const replace: Effect = { action: 'replace', address: 'aws_db_instance.main' };

test('a group says that it counts instances, and an odd one what it does besides', () => {
  const groups = [
    { effects: [update], instances: ['a', 'b'] },
    { effects: [replace, update], instances: ['c'] },
  ];
  expect(lines({ groups })).toEqual([
    '2 instances (a, b) will:',
    '    update aws_s3_bucket.logs (tags)',
    '1 instance (c) will do the same as a, and also:',
    '    replace aws_db_instance.main',
  ]);
});

test('a long group leaves out names and mild changes, but nothing that is replaced', () => {
  const creates = Array.from({ length: 23 }, (_, n): Effect => ({ action: 'create', address: `a.b[${n}]` }));
  const shown = lines({ groups: [{ effects: [...creates, replace], instances: [...'abcdefghijkl'] }] });
  expect(shown[0]).toBe('12 instances (a, b, c, d, e, f, g, h, i, j and 2 more) will:');
  expect(shown.slice(-3)).toEqual(['    create a.b[19]', '    replace aws_db_instance.main', '    and 3 more']);
});

test('a long group never leaves out an object that is forgotten', () => {
  const creates = Array.from({ length: 23 }, (_, n): Effect => ({ action: 'create', address: `a.b[${n}]` }));
  const effects: Effect[] = [...creates, { action: 'forget', address: 'a.kept' }];
  expect(lines({ groups: [{ effects, instances: ['a'] }] })).toContain('    forget a.kept');
});

test('waves show the running totals that --waves gave', () => {
  expect(lines({ waves: cutWaves([...'abcdefgh'], parseWaves('1,3,100%')) })).toEqual([
    'Wave 1: 1 instance (a)',
    'Wave 2: 2 more, 3 in all (b, c)',
    'Wave 3: 5 more, 8 in all (d, e, f, g, h)',
  ]);
});

test('instances with no plan to show get a sentence, and one that stores a new spec is not also called unchanged', () => {
  const deferred = ['a', 'b'].map((name) => ({ name, waitsFor: ['net.id'] }));
  expect(lines({ deferred, unchanged: ['c', 'd'], restated: ['d'], protected: ['e'], orphans: ['f', 'g'] })).toEqual([
    '2 instances (a, b) cannot be planned yet, and are waiting for net.id.',
    '1 instance (d) will store a new spec or settings, and change no resource.',
    '1 instance (c) is unchanged.',
    '1 instance (e) is protected, and will wait for `tempeh approve`.',
    '2 instances (f, g) are no longer in the manifest, and will be left alone. Unless it was renamed, remove one with: tempeh destroy NAME',
  ]);
});

test('instances that share a reason share its text', () => {
  const blocked = ['a', 'b'].map((name) => outcomeOf(name, 'blocked', 'It depends on net.'));
  expect(lines({ problems: [outcomeOf('net', 'failed', 'No plan.\n\nDetail.'), ...blocked] })).toEqual([
    'net: failed',
    '    No plan.',
    '',
    '    Detail.',
    '',
    'a, b: blocked',
    '    It depends on net.',
  ]);
});

test('the question says what a yes does', () => {
  expect(renderQuestion('up', reviewOf())).toBe('Apply these changes?');
  expect(renderQuestion('down', reviewOf())).toBe('Destroy these instances?');
  expect(renderQuestion('up', reviewOf({ deferred: [{ name: 'a', waitsFor: ['net.id'] }] }))).toMatch(
    /planned later. You are asked again if that does more than create.\nApply these changes\?$/,
  );
});
