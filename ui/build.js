// Usage: node build.js FOLDER. Bundles the page into FOLDER, with page_files.c to embed it.
import { build } from 'esbuild';
import { writeFileSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { argv } from 'node:process';
import { URL, fileURLToPath } from 'node:url';

const CONTENT_TYPES = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
};

const NOTICE = `/* Includes xterm.js (MIT licence, (c) the xterm.js authors),
   Preact and its Signals (MIT licence, (c) the Preact authors) and the font
   Inter (SIL Open Font License 1.1, https://openfontlicense.org, (c) the Inter Project Authors). */`;

const folder = argv[2];
const { outputFiles } = await build({
  absWorkingDir: fileURLToPath(new URL('.', import.meta.url)),
  entryPoints: ['app.tsx', 'index.html', 'icon.svg'],
  loader: { '.html': 'copy', '.svg': 'copy', '.woff2': 'binary' },
  banner: { js: NOTICE },
  bundle: true,
  minify: true,
  target: 'es2022',
  outdir: folder,
  write: false,
});

const arrays = outputFiles.map(
  ({ contents }, i) => `static const unsigned char file${i}[] = { ${contents.join()} };\n`,
);
const rows = outputFiles.map(
  ({ path }, i) =>
    `\t{ "${basename(path)}", "${CONTENT_TYPES[extname(path)]}", file${i}, sizeof(file${i}) },\n`,
);
writeFileSync(
  join(folder, 'page_files.c'),
  `#include "web/page_files.h"\n\n${arrays.join('')}\n` +
    `const struct page_file page_files[] = {\n${rows.join('')}};\n` +
    `const size_t page_file_count = ${rows.length};\n`,
);
