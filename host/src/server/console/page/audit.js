// The audit with its filters. The address holds the whole view, so a link to it shows the same to anyone.

import { api, download, withQuery } from "./api.js";
import { counted, failure, fill, h, href, keepFresh } from "./dom.js";
import { Plot } from "./plot.js";
import { pager, row, withoutEndedStarts } from "./records.js";

const CALL_STATUSES = ["ok", "denied", "pending", "failed", "invalid", "limit", "dry_run", "cancelled", "unknown"];
const OTHER_STATUSES = ["started", "approved", "rejected", "created", "revoked", "pruned"];
const FILE_STATUSES = ["applied", "discarded", "undone"];
const TEXT_FIELDS = { user: "User", tool: "Tool", session: "Session", approver: "Answered by" };
const RECOUNT_MS = 10_000;

/**
 * What a `datetime-local` field holds for an instant.
 * @param {string | null} instant
 */
function localTime(instant) {
  const date = new Date(instant ?? NaN);
  return Number.isNaN(+date) ? "" : new Date(+date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/**
 * A field that suggests the values which the audit has for it.
 * @param {string} name
 * @param {string} label
 * @param {string} value
 */
function suggesting(name, label, value) {
  const input = h("input", { name, value, autocapitalize: "none", autocomplete: "off", spellcheck: false });
  const list = h("datalist", { id: `suggested-${name}` });
  input.setAttribute("list", list.id);
  input.onfocus = input.oninput = async () => {
    const start = input.value.trim();
    // Suggestions only save typing, so the field works on without them.
    /** @type {string[]} */
    const values = await api(withQuery("audit/suggestions", { field: name, start })).catch(() => []);
    if (start === input.value.trim()) list.replaceChildren(...values.map((value) => h("option", { value })));
  };
  return h("div", {}, h("label", {}, label, input), list);
}

class Filters {
  since = h("input", { name: "since", type: "datetime-local" });
  until = h("input", { name: "until", type: "datetime-local" });

  /** @param {Record<string, string>} view */
  constructor(view) {
    this.view = view;
    const { range, ...filter } = view;
    const options = ["", ...CALL_STATUSES, ...FILE_STATUSES, ...OTHER_STATUSES].map((value) =>
      h("option", { value, selected: value === filter.status }, value || "any"),
    );
    const isFiltered = Object.keys(filter).length > 0;
    const clear = isFiltered && h("a", { href: href("audit", range ? { range } : {}) }, "Clear");
    const form = h(
      "form",
      { className: "filters", role: "search" },
      Object.entries(TEXT_FIELDS).map(([name, label]) => suggesting(name, label, filter[name] ?? "")),
      h("label", {}, "Status", h("select", { name: "status" }, options)),
      h("label", {}, "From", this.since),
      h("label", {}, "To", this.until),
      h("div", "actions", h("button", {}, "Filter"), clear),
    );
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.apply(form);
    });
    // On a phone the fields would fill the screen, so they start folded.
    const open = isFiltered || matchMedia("(width >= 48rem)").matches;
    this.element = h("details", { className: "search", open }, h("summary", {}, "Filters"), form);
  }

  /** @param {HTMLFormElement} form */
  apply(form) {
    const view = { ...this.view };
    for (const [name, value] of new FormData(form)) view[name] = String(value).trim();
    for (const { name, value } of [this.since, this.until]) view[name] = value && new Date(value).toISOString();
    const before = location.hash;
    location.hash = href("audit", Object.fromEntries(Object.entries(view).filter(([, value]) => value)));
    // The same filter again asks for what is new.
    if (location.hash === before) dispatchEvent(new Event("hashchange"));
  }
}

/**
 * @param {Record<string, string>} filter
 * @param {HTMLElement} notice
 */
function exportButtons(filter, notice) {
  return Object.entries({ csv: "Export CSV", jsonl: "Export JSON lines" }).map(([format, label]) => {
    const button = h("button", "quiet", label);
    button.onclick = async () => {
      button.disabled = true;
      const saved = download(withQuery("audit/export", { ...filter, format }), `toolward-audit.${format}`);
      await saved.catch((error) => fill(notice, failure(error)));
      button.disabled = false;
    };
    return button;
  });
}

/** @param {Record<string, string>} view */
export function auditView(view) {
  const filter = Object.fromEntries(Object.entries(view).filter(([name]) => name !== "range"));
  const plot = new Plot(view);
  const filters = new Filters(view);
  const list = h("ol", "rows");
  const count = h("p", { className: "muted", role: "status" });
  const ended = new Set();
  /** @type {Record<string, string> | undefined} With its times as the server read them, so that `2h` stays put. */
  let exact;
  const older = pager("Show older", "before", filter, ({ records, since, until }) => {
    list.append(...withoutEndedStarts(records, ended).map(row));
    if (exact) return;
    exact = { ...filter, since: since ?? "", until: until ?? "" };
    filters.since.value = localTime(since);
    filters.until.value = localTime(until);
    plot.markListed(since, until);
    const path = withQuery("audit/count", exact);
    void keepFresh(count, count, RECOUNT_MS, async () => {
      /** @type {{ records: number, complete: boolean }} */
      const { records, complete } = await api(path);
      const request = filter.approval ? ` of request ${filter.approval}` : "";
      fill(count, complete ? `${counted(records, "record")}${request}` : `Over ${counted(records, "record")}…`);
      return !complete;
    });
  });
  void plot.keepDrawn();
  const title = h("header", "title", h("h1", {}, "Audit"), h("p", "muted", "Every call and answer, newest first"));
  const found = h("div", "found", count, exportButtons(filter, count));
  return h("div", {}, title, plot.element, h("section", "card log", filters.element, found, list, older.element));
}
