// The tools, with their risks, grants, rules and caps.

import { api } from "./api.js";
import { badge, fill, h, href, keepFresh, number, time } from "./dom.js";

/**
 * @typedef {{ id: string, then: string, when: string | null, approvers: string[] | null, approvals: number | null }} Rule
 * @typedef {{
 *   name: string, description: string, risk: string, source: string, sandboxed: boolean, hidden: boolean,
 *   dry_run: boolean, users: string[] | null, grants: [string, string][], not_granted: string[], rules: Rule[],
 *   caps: [string, string][],
 * }} Tool
 */

const REFRESH_MS = 3000;
const RISKS = ["forbidden", "high", "low", "safe"];

/** @param {Tool} tool */
function grants({ sandboxed, grants, not_granted }) {
  if (!sandboxed) return h("p", "error", "Not sandboxed: it can do whatever its server can.");
  const granted = grants.map(([how, what]) => h("li", {}, h("span", "how", how), h("code", {}, what)));
  const missing = not_granted.map((need) =>
    h("li", "muted", h("span", "how missing", "not granted"), h("code", {}, need)),
  );
  return granted.length + missing.length
    ? h("ul", {}, granted, missing)
    : h("p", "muted", "No files, network or state");
}

/** @param {Rule} rule */
function rule({ id, then, when, approvers, approvals }) {
  const whom = approvers && `${approvals ?? 1} of ${approvers.join(", ")} `;
  const condition = when ? ["when ", h("code", {}, when)] : "always";
  return h("li", {}, badge(then), h("span", {}, whom, condition, h("small", "muted", id)));
}

/** @param {Tool} tool */
function row(tool) {
  const { name, risk, source, sandboxed, users } = tool;
  const rules = [users && h("li", {}, h("span", "how", "only"), users.join(", ") || "nobody"), ...tool.rules.map(rule)];
  const marks = [badge(risk), tool.hidden && badge("hidden"), tool.dry_run && badge("dry_run")];
  const about = h(
    "div",
    {},
    h("h2", {}, h("a", { href: href("audit", { tool: name }), title: "Its records" }, h("code", {}, name)), marks),
    h("p", "description", tool.description),
    h("p", "muted", sandboxed ? `${source}.wasm` : `server ${source}`),
  );
  const caps = tool.caps.map(([kind, cap]) => h("li", {}, h("span", "how", kind), h("span", {}, cap)));
  return h(
    "li",
    {},
    about,
    h("div", {}, h("h3", {}, "Grants"), grants(tool)),
    h("div", {}, h("h3", {}, "Rules and caps"), h("ul", {}, rules, caps)),
  );
}

/** @param {{ error: string, time: string }} rejected */
function rejection({ error, time: when }) {
  const told = ["The configuration that was read at ", time(when), " was rejected, so the one before it still holds."];
  return h("div", { className: "rejection", role: "alert" }, h("p", "error", told), h("pre", "problem", error));
}

export function toolsView() {
  const summary = h("p", "muted", "Loading…");
  const list = h("div");
  const element = h("div", {}, h("header", "title", h("h1", {}, "Tools"), summary), list);
  let shown = "";
  void keepFresh(element, summary, REFRESH_MS, async () => {
    /** @type {{ autonomy: string, tools: Tool[], problems: string[], rejected: { error: string, time: string } | null }} */
    const loaded = await api("tools");
    const { autonomy, tools, problems, rejected } = loaded;
    fill(summary, `${number(tools.length)} loaded; autonomy is ${autonomy}`);
    // Drawing it again would lose what the reader has selected.
    if (shown === JSON.stringify(loaded)) return;
    shown = JSON.stringify(loaded);
    const riskiestFirst = tools.toSorted((a, b) => RISKS.indexOf(a.risk) - RISKS.indexOf(b.risk));
    fill(
      list,
      rejected && rejection(rejected),
      problems.map((problem) => h("pre", "problem", problem)),
      tools.length ? h("ul", "card tools", riskiestFirst.map(row)) : h("p", "empty", "No tool is loaded."),
    );
  });
  return element;
}
