import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['build/'] },
  js.configs.recommended,
  { files: ['server/dashboard/page/**'], languageOptions: { globals: globals.browser } },
  { files: ['tests/**', 'integrations/pi/**', '*.js'], languageOptions: { globals: globals.node } },
];
