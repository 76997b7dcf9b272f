import js from '@eslint/js';

export default [
  js.configs.recommended,
  {
    files: ['peers/*.js'],
    languageOptions: {
      sourceType: 'commonjs',
      globals: { console: 'readonly', performance: 'readonly', process: 'readonly' },
    },
  },
];
