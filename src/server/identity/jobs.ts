import { decodeJwt, errors, type JWTPayload, jwtVerify } from 'jose';
import { type JobRule, matchesRule } from '../../model/access-rules.js';
import { TempehError } from '../../model/errors.js';
import type { Holder } from '../../store/sessions.js';
import type { Issuers } from './issuers.js';
import { jobName } from './names.js';

/** Those with a public key. With a shared secret, whoever can check a token can make one. */
const ALGORITHMS = [
  'RS256',
  'RS384',
  'RS512',
  'PS256',
  'PS384',
  'PS512',
  'ES256',
  'ES384',
  'ES512',
  'EdDSA',
  'Ed25519',
];
/** A token is used the moment that it is made, so the issuer's clock may be this far ahead. Its expiry has no such grace. */
const CLOCK_SECONDS = 60;
/** The last moment that a date in JSON has four digits for. */
const LATEST_MS = Date.UTC(9999, 0);

const refused = (why: string) => new TempehError('unauthenticated', `The job's token is refused: ${why}.`);
const EXPIRED = 'it has expired. Ask the platform for one just before the command that needs it';

/** A CI platform's own token, under the first rule that it matches. */
export async function verifyJob(
  jwt: string,
  rules: JobRule[],
  issuers: Issuers,
): Promise<{ holder: Holder; rule: JobRule; expiresAt: string }> {
  const issuer = claimedIssuer(jwt);
  const audience = rules.filter((rule) => rule.issuer === issuer).map((rule) => rule.audience);
  if (!issuer || audience.length === 0) throw refused("no rule in the server's access file names its issuer");

  const options = {
    issuer,
    audience,
    algorithms: ALGORITHMS,
    requiredClaims: ['exp', 'sub'],
    clockTolerance: CLOCK_SECONDS,
  };
  const keyOf: Parameters<typeof jwtVerify>[1] = async (header, token) => {
    const { keys } = await issuers.get(issuer);
    return Promise.resolve(keys(header, token)).catch((error) => {
      const isTokensFault =
        error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys;
      if (isTokensFault || error instanceof TempehError) throw error;
      throw issuers.unavailable(issuer, `its keys cannot be read (${error.message})`);
    });
  };
  const { payload: claims } = await jwtVerify(jwt, keyOf, options).catch((error) => {
    throw error instanceof TempehError ? error : refused(reasonOf(error));
  });
  const expiresMs = Math.min(Number(claims.exp) * 1000, LATEST_MS);
  if (!(expiresMs > Date.now())) throw refused(EXPIRED);
  if (typeof claims.sub !== 'string' || !claims.sub) throw refused('it has no subject');

  const rule = rules.find((one) => matchesRule(one, claims));
  if (!rule)
    throw refused(
      `no rule in the server's access file matches the claims of ${JSON.stringify(claims.sub.slice(0, 200))}`,
    );
  const holder: Holder = { kind: 'job', name: jobName(rule.name, claims.sub), rule: rule.name, claims };
  return { holder, rule, expiresAt: new Date(expiresMs).toISOString() };
}

function claimedIssuer(jwt: string): JWTPayload['iss'] {
  try {
    return decodeJwt(jwt).iss;
  } catch {
    throw refused('it is not a JWT');
  }
}

/** The library's own messages may quote the token's header. */
function reasonOf(error: unknown): string {
  if (error instanceof errors.JWTExpired) return EXPIRED;
  if (error instanceof errors.JOSEAlgNotAllowed) return 'its algorithm is not one with a public key';
  if (error instanceof errors.JWTClaimValidationFailed) {
    if (error.claim === 'aud') return "its audience is not one that the server's access file names";
    return `its claim ${error.claim} is ${error.reason === 'missing' ? 'missing' : 'not valid'}`;
  }
  return "it is not signed with one of its issuer's keys";
}
