/** The calls of the provider protocol, by what they do. The proxy answers those for schemas itself. */
const CALLS = {
  /** They leave nothing behind in a provider, so any unconfigured process can answer them. */
  stateless: /^(Validate\w+Config|PrepareProviderConfig|GetMetadata|GetFunctions|CallFunction)$/,
  /** They change no managed object. */
  harmless: new RegExp(
    `^(${[
      '(Configure|Stop)(Provider)?',
      'UpgradeResource(State|Identity)',
      '(Import|Move)ResourceState',
      'Read(Resource|DataSource)',
      'Plan(ResourceChange|Action)',
      '(Open|Renew|Close)EphemeralResource',
      'ListResource',
      'GenerateResourceConfig',
    ].join('|')})$`,
  ),
  change: /^ApplyResourceChange$/,
  action: /^InvokeAction$/,
};

/** Nothing for a call that Tempeh does not know, which may therefore do anything. */
export function kindOfCall(method: string): keyof typeof CALLS | undefined {
  return (Object.keys(CALLS) as (keyof typeof CALLS)[]).find((kind) => CALLS[kind].test(method));
}
