import { expect, it } from 'vitest';
import { inOrder } from '../../../src/model/fleet/order.js';

it('orders a chain as long as a large fleet', () => {
  const chain = Array.from({ length: 20_000 }, (_, index) => ({ name: `n${index}`, needs: [`n${index + 1}`] }));
  expect(inOrder(chain).ordered.map(({ name }) => name)).toEqual(chain.map(({ name }) => name).reverse());
});
