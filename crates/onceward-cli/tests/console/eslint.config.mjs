import js from "@eslint/js";

// The type checker knows the globals of browsers and of Node, and reports undefined names.
export default [js.configs.recommended, { rules: { "no-undef": "off", eqeqeq: ["error", "smart"], "prefer-const": "error" } }];
