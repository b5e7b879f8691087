/** Just enough colouring for C and its relatives that code is easy to scan. */
export interface Token {
  readonly kind?: 'comment' | 'literal' | 'keyword';
  readonly text: string;
}

const KEYWORDS =
  'auto|bool|break|case|catch|char|class|const|continue|default|do|double|else|enum|extern|final|' +
  'float|for|goto|if|import|inline|int|long|namespace|new|private|public|return|short|sizeof|' +
  'static|struct|switch|template|throw|try|typedef|union|unsigned|void|volatile|while';

const TOKEN = new RegExp(
  [
    /(\/\/.*|\/\*[^]*?(?:\*\/|$))/.source,
    /("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|\b\d[\w.]*)/.source,
    `(#[a-z]+|\\b(?:${KEYWORDS})\\b)`,
  ].join('|'),
);

/** In the order of TOKEN's groups, after the text between two matches. */
const KINDS = [undefined, 'comment', 'literal', 'keyword'] as const;

/** The tokens of each line. */
export function tokensOf(source: string): Token[][] {
  const lines: Token[][] = [[]];
  source.split(TOKEN).forEach((part: string | undefined, i) => {
    part?.split(/\r?\n/).forEach((text, n) => {
      if (n) lines.push([]);
      if (text) lines.at(-1)?.push({ kind: KINDS[i % KINDS.length], text });
    });
  });
  return lines;
}
