import tseslint from "typescript-eslint";

export default [
  ...tseslint.configs.strictTypeChecked,
  ...tseslint.configs.stylisticTypeChecked,
  {
    languageOptions: { parserOptions: { projectService: true } },
    // jsii exports no free functions, so `Settle` is a class of static methods.
    rules: { "@typescript-eslint/no-extraneous-class": "off" },
  },
];
