/** From WASI's names for errors to Node's. */
export const NODE_CODES: Record<string, string> = {
  "no-entry": "ENOENT",
  "not-permitted": "EPERM",
  access: "EACCES",
  "is-directory": "EISDIR",
  "not-directory": "ENOTDIR",
  "not-empty": "ENOTEMPTY",
  "read-only": "EROFS",
  exist: "EEXIST",
};
