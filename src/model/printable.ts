/**
 * Escapes whatever could move a terminal's cursor or reorder its text, except tabs and line feeds.
 * The escapes are JSON's own, so JSON text keeps its meaning.
 */
export function printable(text: string): string {
  return text.replace(/(?![\t\n])[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (char) => {
    return char === '\r' ? '\\r' : `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  });
}
