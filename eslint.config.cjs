// scripts/lint finds these packages through NODE_PATH. tsc already checks for undefined names.
const { configs } = require("@eslint/js");

module.exports = [
  configs.recommended,
  { rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error", "no-shadow": "error" } },
];
