/** A BOM is kept, so that text is never mistaken for the bytes that it came from. */
const UTF8 = new TextDecoder('utf-8', { ignoreBOM: true });

/** The text of bytes that a program wrote, or '' for none. A file that a person saved goes through `decodeText`. */
export function textOf(bytes: Uint8Array | undefined): string {
  return UTF8.decode(bytes);
}

export const toBase64 = (bytes: Uint8Array | string): string => Buffer.from(bytes).toString('base64');
