/** This call did not succeed, though others may. The model reads the message. */
export class ToolError extends Error {
  readonly kind: "failed" | "invalid-input" | "retryable" | "fatal" = "failed";
}

/** The model should correct its arguments. */
export class InvalidInput extends ToolError {
  override readonly kind = "invalid-input";
}

/** A passing fault, such as a timeout upstream. */
export class Retryable extends ToolError {
  override readonly kind = "retryable";
}

/** No call will succeed, as when a key is revoked. The tool is withdrawn for the task. */
export class Fatal extends ToolError {
  override readonly kind = "fatal";
}

/** Another tool's call did not succeed. */
export class CallError extends ToolError {
  /** `denied`, `invalid`, `failed` and so on. */
  readonly status: string;

  constructor({ status, message }: { status: string; message: string }) {
    super(message);
    this.status = status;
  }
}

const REASONS: Record<string, string> = {
  "no-entry": "no such file or folder",
  "not-permitted": "not permitted",
  access: "not permitted",
  "is-directory": "it is a folder",
  "not-directory": "it is not a folder",
  "not-empty": "the folder is not empty",
  exist: "it already exists",
};

export class FileError extends ToolError {
  /** WASI's name for the error, such as `no-entry`. */
  readonly code: string;

  constructor(path: string, code: string, reason = REASONS[code] ?? code) {
    super(`${path}: ${reason}`);
    this.code = code;
  }
}
