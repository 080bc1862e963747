export { each } from '../model/each.js';

/** For work that holds a whole state or module in memory. */
export const STATES_AT_ONCE = 8;
