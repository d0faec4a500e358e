import javascript from "@eslint/js";

// tsc knows the browser's and Node's names, and reports those that are not defined.
export default [javascript.configs.recommended, { rules: { "no-undef": "off", eqeqeq: "error" } }];
