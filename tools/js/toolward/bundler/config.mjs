// What `toolward build` adds to jco's run of the Rolldown bundler.

import { factsPlugin } from "./facts.mjs";
import { nodeModulesPlugin } from "./node-modules.mjs";
import { projectPlugin, sdkFile } from "./project.mjs";
import { reportPlugin } from "./report.mjs";

export default {
  // The host supplies these imports.
  external: [/^toolward:/],
  plugins: [reportPlugin(), projectPlugin(), nodeModulesPlugin(), factsPlugin()],
  // The engine is nearest to a web worker, so a package's build for one is preferred, then its build for browsers.
  resolve: {
    conditionNames: ["worker", "browser", "module", "default"],
    mainFields: ["browser", "module", "main"],
    aliasFields: [["browser"]],
    extensionAlias: { ".js": [".js", ".ts", ".tsx"], ".mjs": [".mjs", ".mts"] },
  },
  transform: {
    inject: { process: [sdkFile("node/process.ts"), "default"] },
    // These agree with `process.argv`, for code that starts its server only when it is the main module.
    define: { "import.meta.url": '"file:///tool.js"', "import.meta.main": "true", "import.meta.dirname": '"/"' },
  },
  output: { sourcemap: "hidden", comments: false },
};
