import fc from 'fast-check';
import { expect, it } from 'vitest';
import { judgeSuccession } from '../../src/model/succession.js';

const state = fc
  .record({ lineage: fc.constantFrom('a', 'b'), serial: fc.nat(4), content: fc.constantFrom('x', 'y') })
  .map(({ lineage, serial, content }) => ({
    lineage,
    serial,
    digest: `${lineage}${serial}${content}`,
    blob: '',
    blank: false,
  }));
const maybe = fc.option(state, { freq: 6 });
const check = (property) => fc.assert(property, { seed: 20_261, numRuns: 1000 });

it('takes the same content again as a no-op, whatever else the offer says', () => {
  check(
    fc.property(maybe, fc.boolean(), fc.boolean(), (current, force, second) => {
      expect(judgeSuccession(current, { state: current && { ...current }, force, second })).toEqual({ kind: 'same' });
    }),
  );
});

it('accepts exactly a first state, or the same lineage with a higher serial', () => {
  check(
    fc.property(maybe, state, (current, offered) => {
      const follows = current === null || (offered.lineage === current.lineage && offered.serial > current.serial);
      expect(judgeSuccession(current, { state: offered }).kind === 'accept').toBe(follows);
    }),
  );
});

it('never lets an unforced sequence of offers go back, change lineage or lose the state', () => {
  check(
    fc.property(state, fc.array(maybe), (first, offers) => {
      let current = first;
      for (const offered of offers) {
        if (judgeSuccession(current, { state: offered }).kind !== 'accept') continue;
        expect(offered).toMatchObject({ lineage: first.lineage });
        expect(offered.serial).toBeGreaterThan(current.serial);
        current = offered;
      }
    }),
  );
});

it('accepts no second answer', () => {
  check(
    fc.property(
      maybe,
      maybe,
      (current, offered) => judgeSuccession(current, { state: offered, second: true }).kind !== 'accept',
    ),
  );
});

it('lets force override every refusal, and marks just those as forced', () => {
  check(
    fc.property(maybe, maybe, fc.boolean(), (current, offered, second) => {
      const plain = judgeSuccession(current, { state: offered, second });
      const forced = judgeSuccession(current, { state: offered, second, force: true });
      expect(forced).toEqual(plain.kind === 'refuse' ? { kind: 'accept', forced: true } : plain);
    }),
  );
});

it.each([
  [{ serial: 1 }, /older/],
  [{}, /other content/],
  [{ serial: 9, lineage: 'b' }, /foreign/],
  [null, /no state, but the store has one/],
])('says why it refuses %j', (difference, reason) => {
  const current = { lineage: 'a', serial: 2, digest: 'current', blob: '', blank: false };
  const offered = difference && { ...current, digest: 'other', ...difference };
  expect(judgeSuccession(current, { state: offered })).toEqual({
    kind: 'refuse',
    reason: expect.stringMatching(reason),
  });
});
