//! JavaScript, TypeScript and Go tools.
