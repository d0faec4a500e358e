// The component's entry point. The bundler resolves `project:` to the author's main file.

import "./engine/setup";
import { providerOf } from "./engine/provider";

export const provider = await providerOf({
  atBuild: () => import("project:at-build"),
  withStandIns: () => import("project:with-stand-ins"),
  inCall: () => import("project:in-call"),
});
