// Audit records, as rows and as steps of a timeline. Each opens to show all that it says.

import { api, withQuery } from "./api.js";
import { badge, failure, fill, h, href, json, number, time } from "./dom.js";

/**
 * @typedef {{ method: string, url: string, status?: number, error?: string }} HttpRequest
 * @typedef {{
 *   seq: number, time?: string, event: string, user: string, session: string, tool: string, status: string,
 *   arguments: string | null, call?: string, parent?: string, digest?: string, risk?: string, rule?: string,
 *   approval?: string, approvers?: string[], limit?: string, result?: string, result_sha256?: string,
 *   fuel?: number, duration_us?: number, attempts?: number, cached?: boolean, requests?: HttpRequest[],
 *   changes?: { path: string, kind: string }[],
 * }} AuditRecord
 */

const PREVIEW_CHARS = 160;

/**
 * Newest first.
 * @param {Record<string, string>} query
 * @returns {Promise<{ records: AuditRecord[], more: boolean, since: string | null, until: string | null }>}
 */
export const fetchRecords = (query) => api(withQuery("audit", query));

/**
 * A button that loads the next page each time that it is pressed.
 * @param {string} label
 * @param {"before" | "after"} side Which way it goes from the records that it has loaded.
 * @param {Record<string, string>} first The query for its first page.
 * @param {(page: Awaited<ReturnType<typeof fetchRecords>>) => void} show
 */
export function pager(label, side, first, show) {
  const query = { ...first };
  const note = h("p", { className: "muted", role: "status", tabIndex: -1 }, "Loading…");
  const button = h("button", { hidden: true }, label);
  const load = async () => {
    button.onclick = null;
    try {
      const page = await fetchRecords(query);
      fill(note, !page.records.length && !query[side] && "No record matches.");
      show(page);
      query[side] = String(page.records.at(side === "before" ? -1 : 0)?.seq);
      if (!page.more && document.activeElement === button) note.focus({ preventScroll: true });
      button.hidden = !page.more;
    } catch (error) {
      fill(note, failure(error));
    }
    button.onclick = load;
  };
  return { element: h("div", "pager", note, button), loaded: load() };
}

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
  /** @type {(text: string) => string} */
  const start = (text) =>
    text
      .slice(0, 4 * PREVIEW_CHARS)
      .replace(/\n */g, " ")
      .slice(0, PREVIEW_CHARS)
      .toWellFormed();
  const call = start(record.arguments ?? record.result ?? record.changes?.map(({ path }) => path).join(", ") ?? "");
  if (record.event !== "approval") return call;
  return `by ${record.approvers?.join(", ")}${record.result ? ` (${start(record.result)})` : ""} for ${call}`;
}

/** @param {AuditRecord} record */
function facts(record) {
  const { user, session, approval, duration_us, fuel } = record;
  /** @type {[string, import("./dom.js").Child][]} */
  const all = [
    ["Record", record.time ? `${record.seq}, at ${record.time}` : `${record.seq}`],
    ["User", user && h("a", { href: href("audit", { user }) }, user)],
    ["Session", session && h("a", { href: href("session", { id: session, at: String(record.seq) }) }, session)],
    ["Risk", record.risk],
    ["Rule", record.rule],
    ["Request", approval && h("a", { href: href("request", { id: approval }) }, approval)],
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
  const files = record.changes?.map(({ kind, path }) => `${kind} ${path}`);
  const texts = [
    record.arguments && [h("h3", {}, "Arguments"), json(record.arguments)],
    record.result && [
      h("h3", {}, record.result_sha256 ? "Start of the result" : "Result"),
      h("pre", {}, record.result),
    ],
    files && [h("h3", {}, "Files"), h("pre", {}, files.join("\n"))],
    requests && [h("h3", {}, "Requests"), h("pre", {}, requests.join("\n"))],
  ];
  return h("div", "opened", h("div", {}, ...texts), facts(record));
}

/**
 * @param {AuditRecord} record
 * @param {import("./dom.js").Child} who
 * @param {number} [times] How many records like it this one stands for.
 */
function item(record, who, times = 1) {
  const name = h("code", "tool", record.tool || record.event);
  const summary = h(
    "summary",
    {},
    record.time ? time(record.time) : h("span", "muted", `Record ${record.seq}`),
    who,
    name,
    h("span", "preview", preview(record)),
    times > 1 && h("span", "muted times", `${number(times)} times`),
    badge(record.status),
  );
  const details = h("details", {}, summary);
  details.addEventListener("toggle", () => details.append(body(record)), { once: true });
  return h("li", `record is-${record.status}`, details);
}

/** @param {AuditRecord} record */
export const row = (record) => item(record, h("span", "user", record.user));

/**
 * Gathers what a polling agent repeats: each `pending` of one request, and the same call and ending twice running.
 * @param {AuditRecord[]} records Oldest first.
 */
export function foldRepeats(records) {
  /** @type {{ first: AuditRecord, seqs: number[] }[]} */
  const steps = [];
  /** @type {Map<string | undefined, (typeof steps)[number]>} */
  const waits = new Map();
  /** @type {(record: AuditRecord) => string} */
  const gist = (record) =>
    JSON.stringify([record.tool, record.status, record.approval, record.arguments, record.result]);
  for (const record of records) {
    const isWait = record.status === "pending" && record.approval !== undefined;
    const last = steps.at(-1);
    const same = isWait ? waits.get(record.approval) : last && gist(last.first) === gist(record) && last;
    const step = same || { first: record, seqs: [] };
    step.seqs.push(record.seq);
    if (!same) steps.push(step);
    if (isWait) waits.set(record.approval, step);
  }
  return steps;
}

/** @param {ReturnType<typeof foldRepeats>[number]} step */
export const timelineStep = ({ first, seqs }) => item(first, null, seqs.length);
