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

/** Runs an import of the host's. The bindings throw its `err` value as the `payload` of an error. */
export function explained<Value, Payload>(action: () => Value, explain: (payload: Payload) => Error): Value {
  try {
    return action();
  } catch (error) {
    // The bindings live in a realm of their own, so their errors are not instances of our `Error`.
    const { payload } = error as { payload?: Payload };
    throw payload === undefined ? error : explain(payload);
  }
}
