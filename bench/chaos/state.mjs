// Reads a state file without Tempeh's own code, which is under test.

/** @typedef {{ attributes: { id: string, data?: string }, status?: string, deposed?: string }} Entry */

/** @param {string} stateText @returns {import('./types.js').Recorded[]} */
export function recordedIn(stateText) {
  /** @type {{ resources?: { type: string, name: string, instances: Entry[] }[] }} */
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
