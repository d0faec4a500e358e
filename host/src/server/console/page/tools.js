// The tools, with their risks, grants and rules.

import { api } from "./api.js";
import { badge, h, href, number } from "./dom.js";

/**
 * @typedef {{ id: string, then: string, when: string | null, approvers: string[] | null, approvals: number | null }} Rule
 * @typedef {{
 *   name: string, description: string, risk: string, source: string, sandboxed: boolean, hidden: boolean,
 *   dry_run: boolean, users: string[] | null, grants: [string, string][], not_granted: string[], rules: Rule[],
 * }} Tool
 */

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
  const limits = rules.some(Boolean) ? h("ul", {}, rules) : h("p", "muted", "None");
  return h(
    "li",
    {},
    about,
    h("div", {}, h("h3", {}, "Grants"), grants(tool)),
    h("div", {}, h("h3", {}, "Rules"), limits),
  );
}

export async function toolsView() {
  /** @type {{ autonomy: string, tools: Tool[], problems: string[] }} */
  const { autonomy, tools, problems } = await api("tools");
  const riskiestFirst = tools.toSorted((a, b) => RISKS.indexOf(a.risk) - RISKS.indexOf(b.risk));
  return h(
    "div",
    {},
    h(
      "header",
      "title",
      h("h1", {}, "Tools"),
      h("p", "muted", `${number(tools.length)} loaded; autonomy is ${autonomy}`),
    ),
    problems.map((problem) => h("pre", "problem", problem)),
    tools.length ? h("ul", "card tools", riskiestFirst.map(row)) : h("p", "empty", "No tool is loaded."),
  );
}
