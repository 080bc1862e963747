import { Connection } from '@temporalio/client';
import { SEARCH_ATTRIBUTES } from '../model/details.js';
import type { Temporal } from '../service/temporal.js';
import { clientOptionsOf } from '../service/temporal-target.js';
import type { Log } from './runtime.js';

/** Temporal's `IndexedValueType`. */
const TYPES = { Keyword: 2, KeywordList: 7 };
const DEADLINE_MS = 10_000;

/** Makes sure of the attributes by which the UI finds instances. Returns false where that is not allowed. */
export async function registerSearchAttributes({ target }: Temporal, log: Log): Promise<boolean> {
  const { namespace } = target;
  const connection = Connection.lazy(clientOptionsOf(target));
  const call = <T>(work: () => Promise<T>) => connection.withDeadline(Date.now() + DEADLINE_MS, work);
  const wanted = Object.entries(SEARCH_ATTRIBUTES).map(([name, type]) => [name, TYPES[type]] as const);
  const missing = async () => {
    const { customAttributes } = await call(() => connection.operatorService.listSearchAttributes({ namespace }));
    return wanted.filter(([name, type]) => customAttributes[name] !== type);
  };
  // Where the operator service is closed, as on Temporal Cloud, a query shows whether someone has added them.
  const queryable = () => {
    const query = wanted.map(([name]) => `${name} = 'x'`).join(' AND ');
    return call(() => connection.workflowService.countWorkflowExecutions({ namespace, query }));
  };
  const register = async () => {
    const searchAttributes = Object.fromEntries(await missing());
    if (Object.keys(searchAttributes).length === 0) return true;
    await call(() => connection.operatorService.addSearchAttributes({ namespace, searchAttributes }));
    // A name that is taken for another type is passed over with no error.
    return (await missing()).length === 0;
  };
  const searchable = await register().catch(() => queryable().then(Boolean, () => false));
  await connection.close();
  if (!searchable) {
    log('warn', 'Search attributes could not be registered, so the UI cannot filter by status, module or label');
  }
  return searchable;
}
