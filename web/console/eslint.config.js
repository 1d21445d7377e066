import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['assets/codemirror/'] },
  js.configs.recommended,
  { files: ['assets/**'], languageOptions: { globals: globals.browser } },
];
