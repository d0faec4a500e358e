/** An exception in a timer would abort the engine, with a line of the bundle. This makes it the call's failure. */

import { isConnected } from "../connection";

let fail: (error: unknown) => void;

/** Rejects with the first exception that no code of the tool's could have caught. */
export const uncaught = new Promise<never>((_, reject) => (fail = reject));

export function guardTimers(): void {
  for (const name of ["setTimeout", "setInterval"] as const) {
    const start = globalThis[name] as (callback: () => void, delay?: number) => unknown;
    const guarded = (callback: (...args: unknown[]) => void, delay?: number, ...args: unknown[]) => {
      // Servers start housekeeping at their top level, which a call that ends with its memory has no use for.
      if (name === "setInterval" && !isConnected()) return 0;
      return start(() => {
        try {
          callback(...args);
        } catch (error) {
          fail(error);
        }
      }, delay);
    };
    Object.assign(globalThis, { [name]: guarded });
  }
}
