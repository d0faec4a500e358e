// Audit records, as rows and as steps of a timeline. Each opens to show all that it says.

import { api } from "./api.js";
import { badge, h, href, json, number, time } from "./dom.js";

/**
 * @typedef {{ method: string, url: string, status?: number, error?: string }} HttpRequest
 * @typedef {{
 *   seq: number, time: string, event: string, user: string, session: string, tool: string, status: string,
 *   arguments: string | null, call?: string, parent?: string, digest?: string, risk?: string, rule?: string,
 *   approval?: string, approvers?: string[], limit?: string, result?: string, result_sha256?: string,
 *   fuel?: number, duration_us?: number, attempts?: number, cached?: boolean, requests?: HttpRequest[],
 * }} AuditRecord
 */

const PREVIEW_CHARS = 160;

/**
 * Newest first.
 * @param {Record<string, string>} query
 * @returns {Promise<{ records: AuditRecord[], more: boolean }>}
 */
export const fetchRecords = (query) => api(`audit?${new URLSearchParams(query)}`);

/**
 * Leaves out the `started` of each call whose outcome is there too.
 * @param {AuditRecord[]} records Newest first.
 * @param {Set<string | undefined>} ended The calls whose outcomes came on earlier pages. It is added to.
 */
export function withoutEndedStarts(records, ended = new Set()) {
  for (const { status, call } of records) if (status !== "started") ended.add(call);
  return records.filter(({ status, call }) => status !== "started" || !ended.has(call));
}

/** @param {AuditRecord} record */
function preview(record) {
  if (record.event === "approval")
    return `by ${record.approvers?.join(", ")}${record.result ? `: ${record.result}` : ""}`;
  const start = (record.arguments ?? record.result ?? "").slice(0, 4 * PREVIEW_CHARS).replace(/\n */g, " ");
  return start.slice(0, PREVIEW_CHARS).toWellFormed();
}

/** @param {AuditRecord} record */
function facts(record) {
  const { user, session, duration_us, fuel } = record;
  /** @type {[string, import("./dom.js").Child][]} */
  const all = [
    ["Record", `${record.seq}, at ${record.time}`],
    ["User", user && h("a", { href: href("audit", { user }) }, user)],
    ["Session", session && h("a", { href: href("session", { id: session }) }, session)],
    ["Risk", record.risk],
    ["Rule", record.rule],
    ["Approval", record.approval],
    ["Answered by", record.approvers?.join(", ")],
    ["Limit", record.limit],
    ["Ran for", record.cached ? "no time: cached" : duration_us !== undefined && `${number(duration_us / 1000)} ms`],
    ["Fuel", Boolean(fuel) && number(fuel ?? 0)],
    ["Attempts", record.attempts?.toString()],
    ["Call", record.call],
    ["Called by", record.parent],
    ["Tool’s digest", record.digest],
  ];
  return h(
    "dl",
    {},
    all.flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : [])),
  );
}

/** @param {AuditRecord} record */
function body(record) {
  const requests = record.requests?.map(({ method, url, status, error }) => `${method} ${url} → ${error ?? status}`);
  const texts = [
    record.arguments && [h("h3", {}, "Arguments"), json(record.arguments)],
    record.result && [
      h("h3", {}, record.result_sha256 ? "Start of the result" : "Result"),
      h("pre", {}, record.result),
    ],
    requests && [h("h3", {}, "Requests"), h("pre", {}, requests.join("\n"))],
  ];
  return h("div", "opened", h("div", {}, ...texts), facts(record));
}

/**
 * @param {AuditRecord} record
 * @param {import("./dom.js").Child} [who]
 */
function item(record, who) {
  const name = h("code", "tool", record.tool || record.event);
  const summary = h(
    "summary",
    {},
    time(record.time),
    who,
    name,
    h("span", "preview", preview(record)),
    badge(record.status),
  );
  const details = h("details", {}, summary);
  details.addEventListener("toggle", () => details.append(body(record)), { once: true });
  return h("li", `record is-${record.status}`, details);
}

/** @param {AuditRecord} record */
export const row = (record) => item(record, h("span", "user", record.user));

/** @param {AuditRecord} record */
export const step = (record) => item(record);

/** @param {AuditRecord[]} records Oldest first. */
export const timeline = (records) => h("ol", "timeline", records.map(step));
