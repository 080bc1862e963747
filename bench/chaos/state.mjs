// Reads a state file without Tempeh's own code, which is under test.

/** The objects that a state records. `label` is the resource's name, and `sound` is false if tainted or deposed. */
export function recordedIn(stateText) {
  const { resources = [] } = JSON.parse(stateText || '{}');
  return resources
    .filter(({ type }) => type === 'restapi_object')
    .flatMap(({ name: label, instances }) =>
      instances.map(({ attributes, status, deposed }) => ({
        label,
        id: attributes.id,
        value: JSON.parse(attributes.data ?? '{}').value,
        sound: !status && !deposed,
      })),
    );
}
