import { type Caller, hasExpired } from '../../model/access.js';
import { allGrants } from '../../model/access-rules.js';
import { invalid } from '../../model/errors.js';
import { openFetcher } from '../../service/fetch.js';
import type { Store } from '../../store/store.js';
import { readTokens } from '../../store/tokens.js';
import { type AccessFile, openAccessFile } from './access-file.js';
import { Callers } from './callers.js';
import { Failures } from './failures.js';
import { Issuers } from './issuers.js';
import { asOwner, type Owner } from './owner.js';
import { People } from './people.js';
import { FRESH_MS, Recent } from './recent.js';
import { SignIns } from './sign-ins.js';

export interface IdentityOptions {
  store: Store;
  accessFile?: string | undefined;
  /** For where the access file has no `url`. */
  publicUrl?: string | undefined;
  /** Has the client secret and the proxy variables. `process.env` by default. */
  env?: NodeJS.ProcessEnv | undefined;
  owner?: Owner | undefined;
  log(text: string): void;
}

/** Who is asking. */
export interface Identities {
  /**
   * Throws `unauthenticated`, or `unavailable` if it cannot tell. It is cheap to repeat. A refusal counts against
   * `address`, and past the limit has the status 429.
   */
  authenticate(credential: string, address?: string): Promise<Caller>;
  /** The label keys that any grant selects by. */
  selectingLabels(): Promise<Set<string>>;
  /** The origin at which callers reach the server. It follows the access file. */
  publicUrl(): Promise<string | undefined>;
  /** For the routes that sign callers in and out. */
  signing: {
    access: AccessFile;
    people: People;
    signIns: SignIns;
    wrongTokens: Failures;
    failedSignIns: Failures;
    owner: Owner | undefined;
  };
  close(): Promise<void>;
}

/** Throws if the access file is broken. No issuer is contacted until a caller needs it. */
export async function openIdentity(options: IdentityOptions): Promise<Identities> {
  const { store, accessFile, publicUrl, env = process.env, owner, log } = options;
  const access = await openAccessFile(accessFile, env, log);
  const { url: named } = await access.lastSound();
  if (named && publicUrl && named !== publicUrl)
    throw invalid(`--public-url is ${publicUrl}, but the url in ${accessFile} is ${named}. Keep one.`);
  const fetcher = await openFetcher(env);
  const issuers = new Issuers(fetcher, log);
  const callers = new Callers(store, access, issuers);
  const wrongTokens = new Failures('refused tokens', log);
  const labels = new Recent<Set<string>>(FRESH_MS);
  const readLabels = async () => {
    const ofTokens = (await readTokens(store)).filter((token) => !hasExpired(token)).map(({ grant }) => grant);
    // The grants of a broken file come back when it is mended, so their labels stay guarded.
    return new Set([...ofTokens, ...allGrants(await access.lastSound())].flatMap((grant) => Object.keys(grant.labels)));
  };
  return {
    authenticate(credential, address) {
      const attempt = async () => asOwner(owner, credential) ?? callers.authenticate(credential);
      return address === undefined ? attempt() : wrongTokens.counting(address, attempt);
    },
    selectingLabels: () => labels.get('', readLabels),
    publicUrl: async () => (await access.lastSound()).url ?? publicUrl,
    signing: {
      access,
      people: new People(issuers, env),
      signIns: new SignIns(store, access, callers, log),
      wrongTokens,
      owner,
      failedSignIns: new Failures('failed sign-ins', log),
    },
    close: () => fetcher.close(),
  };
}
