import { expect, it } from 'vitest';
import { inOrder, narrow } from '../../../src/model/fleet/order.js';

it('orders a chain as long as a large fleet', () => {
  const chain = Array.from({ length: 20_000 }, (_, index) => ({ name: `n${index}`, needs: [`n${index + 1}`] }));
  expect(inOrder(chain).ordered.map(({ name }) => name)).toEqual(chain.map(({ name }) => name).reverse());
});

it('nodes that are kept stay in order through those that are not', () => {
  const nodes = Object.entries({ a: [], b: ['a'], c: ['b', 'outside'], d: ['b', 'c'] }).map(([name, needs]) => ({
    name,
    needs,
  }));
  expect(narrow(nodes, ({ name }) => name !== 'b').map(({ name, needs }) => `${name}:${needs}`)).toEqual([
    'a:',
    'c:a',
    'd:a,c',
  ]);
});

it('refuses needs that multiply through a node that is not kept', () => {
  const many = Array.from({ length: 3000 }, (_, index) => ({ name: `n${index}`, needs: [] }));
  const hub = { name: 'hub', needs: many.map(({ name }) => name) };
  const last = { name: 'last', needs: many.map(() => 'hub') };
  expect(() => narrow([...many, hub, last], (node) => node !== hub)).toThrow('4,000,000 dependencies');
});
