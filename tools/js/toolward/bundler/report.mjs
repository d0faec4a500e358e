/** Ends a build with a few lines that `toolward build` shows in place of jco's output. */

import { writeSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { COPY, isAuthors, shownPath } from "./project.mjs";

const MAX_PROBLEMS = 10;

/** @type {Set<string>} */
const problems = new Set();

/** @param {string | Record<string, string>} report A case of `Report` in the host's javascript/report.rs.
 * @returns {never} */
export function stop(report) {
  writeSync(2, `toolward-report ${JSON.stringify(report)}\n`);
  process.exit(1);
}

/** Notes a mistake, which fails the build once the others have been found too.
 * @param {string | undefined} id
 * @param {number | undefined} line
 * @param {string} message */
export function noteProblem(id, line, message) {
  const place = id ? `${shownPath(id)}${line ? `:${line}` : ""}: ` : "";
  problems.add(place + message);
}

/** Rolldown's message is a title and an excerpt of the source.
 * @param {import("rolldown").RolldownLog} log */
function noteLog({ code, id, loc, exporter, message }) {
  const [title = ""] = stripVTControlCharacters(message).split("\n");
  const isPackage = code === "UNRESOLVED_IMPORT" && exporter && !/^[./]/.test(exporter);
  const words = title.replace(/^\[\w+\] (\w+: )?/, "").replaceAll(new RegExp(COPY, "g"), "");
  if (code !== "UNRESOLVED_IMPORT") return noteProblem(id ?? loc?.file, loc?.line, words.replaceAll('"../', '"'));
  const fix = isPackage && isAuthors(id ?? "") ? ": add it to `dependencies` in package.json" : "";
  noteProblem(id, loc?.line, `cannot find "${exporter}"${fix}`);
}

/** @param {Error & { errors?: import("rolldown").RolldownLog[] }} [error] */
function stopOnProblems(error) {
  for (const log of error ? (error.errors ?? [error]) : []) noteLog(log);
  if (problems.size > 0) stop({ "bundling-failed": [...problems].slice(0, MAX_PROBLEMS).join("\n") });
}

/** @returns {import("rolldown").Plugin} */
export function reportPlugin() {
  return {
    name: "toolward-report",
    onLog(_, log) {
      // Rolldown only warns of a package that it cannot find, and leaves the import in.
      if (log.code === "UNRESOLVED_IMPORT") noteLog(log);
      return false;
    },
    buildEnd: stopOnProblems,
    renderError: stopOnProblems,
    renderStart: () => stopOnProblems(),
  };
}
