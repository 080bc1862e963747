// A small state with what a careless reader would damage: comment marks and non-ASCII in a string, and a long number.

export const STATE = `{
  "version": 4,
  "serial": 3,
  "lineage": "a",
  "outputs": { "url": { "value": "https://zoë/#1 // 日本語", "type": "string" }, "n": { "value": 9007199254740993 } },
  "resources": []
}
`;
export const holding = (instances: string) =>
  STATE.replace('[]', `[{"mode": "managed", "type": "a", "name": "b", "instances": [${instances}]}]`);
export const text = (bytes: Uint8Array) => Buffer.from(bytes).toString();
