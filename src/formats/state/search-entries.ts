import { compareAddresses } from '../../model/address.js';
import { MASKED } from '../../model/changes.js';
import { attributesOf, marksAt } from './attributes.js';
import { objectsOf, parseState } from './file.js';
import { member, stringifyJson } from './json.js';
import { Mask, toJson } from './mask.js';
import { allSecretsInState, type StateViewOptions } from './view.js';

/** What one managed object, current or deposed, can be found by. It holds no secret. */
export interface SearchEntry {
  address: string;
  type: string;
  /** `null` where the type has none, and `MASKED` where it is sensitive. */
  id: string | null;
  /** Its `name` attribute and its `Name` tag, unless they are sensitive. */
  names: string[];
}

const NAME_PATHS = [['name'], ['tags', 'Name']];

/** By address. Like `viewState`, it adds the state's own sensitive values to `view.secrets`. */
export function searchEntriesIn(bytes: Uint8Array, view: StateViewOptions): SearchEntry[] {
  view.secrets.add(allSecretsInState(bytes, view.sensitive));
  const mask = new Mask(view);
  const sensitive = new Map(Object.entries(view.sensitive ?? {}));
  return objectsOf(parseState(bytes))
    .filter(({ resource }) => resource.mode === 'managed')
    .map(({ address, resource: { type }, instance }) => {
      const { value, marks } = attributesOf(instance, sensitive.get(type));
      const textAt = (path: string[]) => {
        const found = path.reduce((inner, key) => member(inner, key), value) ?? null;
        const shown = toJson(mask.value(found, [path.reduce(marksAt, marks)]));
        return shown === null || typeof shown === 'string' ? shown : stringifyJson(shown);
      };
      const names = NAME_PATHS.map(textAt).filter((name): name is string => name !== null && !name.includes(MASKED));
      return { address: mask.address(address), type, id: textAt(['id']), names };
    })
    .sort((a, b) => compareAddresses(a.address, b.address));
}
