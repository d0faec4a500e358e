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
