/** LTTng's wildcards: `*` matches any text, and a backslash makes the next character literal. */
export function matchesPattern(pattern: string, text: string): boolean {
  const parts = [''];
  for (const token of pattern.match(/\\.|./gs) ?? []) {
    if (token === '*') parts.push('');
    else parts.push(`${parts.pop() ?? ''}${token.slice(-1)}`);
  }
  const [first = '', ...middle] = parts;
  const last = middle.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let end = first.length;
  for (const part of middle) {
    const start = text.indexOf(part, end);
    if (start < 0) return false;
    end = start + part.length;
  }
  return text.length - last.length >= end && text.endsWith(last);
}

/** The pattern that matches `text` and nothing else. */
export const literalPattern = (text: string): string => text.replace(/[\\*]/g, '\\$&');
