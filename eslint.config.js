import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import typescript from 'typescript-eslint';

/** Data flows one way, from api to views: a folder of ui/ may not import a later one. */
const LAYERS = ['api', 'model', 'render', 'state', 'views'];

export default defineConfig(
  { ignores: ['build'] },
  js.configs.recommended,
  {
    files: ['**/*.ts', '**/*.tsx'],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/no-confusing-void-expression': 'off',
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-floating-promises': [
        'error',
        { allowForKnownSafeCalls: [{ from: 'package', package: 'node:test', name: 'test' }] },
      ],
    },
  },
  LAYERS.slice(0, -1).map((layer, i) => ({
    files: [`ui/${layer}/**`],
    rules: {
      'no-restricted-imports': [
        'error',
        { patterns: LAYERS.slice(i + 1).map((later) => `../${later}/*`) },
      ],
    },
  })),
);
