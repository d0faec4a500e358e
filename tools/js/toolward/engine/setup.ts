/** Fills the engine's gaps, before any module of the author's runs. */

import process from "../node/process";
import { installCollation } from "./collator";
import { installFetch } from "./fetch";
import { installIntl } from "./intl";
import { installNormalize } from "./normalize";
import { guardTimers } from "./timers";

installFetch();
guardTimers();
installIntl();
installNormalize();
installCollation();
Object.assign(globalThis, { process });
// Packages take it for a page's address, and the engine's throws when it is read during the build.
Reflect.deleteProperty(globalThis, "location");

// Libraries tell a form from JSON by these names. axios would send either as `{}`.
for (const [name, type] of Object.entries({ URL, URLSearchParams, FormData, Headers, Request, ReadableStream })) {
  if (!(Symbol.toStringTag in type.prototype)) {
    Object.defineProperty(type.prototype, Symbol.toStringTag, { value: name, configurable: true });
  }
}
