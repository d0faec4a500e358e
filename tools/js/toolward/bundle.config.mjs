// The host supplies these imports.
export default { external: [/^toolward:/] };
