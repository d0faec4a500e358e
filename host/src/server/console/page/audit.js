// The audit with its filters, and the timeline of one session.

import { fill, h, href, sentence } from "./dom.js";
import { plot } from "./plot.js";
import { fetchRecords, row, step, timeline, withoutEndedStarts } from "./records.js";

const CALL_STATUSES = ["ok", "denied", "pending", "failed", "invalid", "limit", "dry_run", "cancelled", "unknown"];
const OTHER_STATUSES = ["started", "approved", "rejected", "created", "revoked", "pruned"];
const TIMES = ["since", "until"];

/**
 * A button that loads the next older page each time that it is pressed.
 * @param {string} label
 * @param {Record<string, string>} filter
 * @param {(records: import("./records.js").AuditRecord[]) => void} show
 */
function pager(label, filter, show) {
  const [ended, query] = [new Set(), { ...filter }];
  const note = h("p", { className: "muted", role: "status", tabIndex: -1 }, "Loading…");
  const button = h("button", { hidden: true }, label);
  const load = async () => {
    button.onclick = null;
    try {
      const { records, more } = await fetchRecords(query);
      fill(note, !records.length && !query.before && "No record matches.");
      show(withoutEndedStarts(records, ended));
      query.before = String(records.at(-1)?.seq);
      if (!more && document.activeElement === button) note.focus({ preventScroll: true });
      button.hidden = !more;
    } catch (error) {
      fill(note, h("span", "error", sentence(error)));
    }
    button.onclick = load;
  };
  return { element: h("div", "pager", note, button), loaded: load() };
}

/**
 * What a `datetime-local` field holds for an instant.
 * @param {string | undefined} instant
 */
function localTime(instant) {
  const date = new Date(instant ?? NaN);
  return Number.isNaN(+date) ? "" : new Date(+date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** @param {Record<string, string>} filter */
function filters(filter) {
  /** @type {(label: string, name: string) => HTMLElement} */
  const field = (label, name) => {
    const [type, value] = TIMES.includes(name) ? ["datetime-local", localTime(filter[name])] : ["text", filter[name]];
    return h(
      "label",
      {},
      label,
      h("input", { name, type, value: value ?? "", autocapitalize: "none", spellcheck: false }),
    );
  };
  const options = ["", ...CALL_STATUSES, ...OTHER_STATUSES].map((value) =>
    h("option", { value, selected: value === filter.status }, value || "any"),
  );
  const status = h("label", {}, "Status", h("select", { name: "status" }, options));
  const reset = Object.keys(filter).length > 0 && h("a", { href: "#audit" }, "Clear");
  const texts = [field("User", "user"), field("Tool", "tool"), field("Session", "session")];
  const actions = h("div", "actions", h("button", {}, "Filter"), reset);
  const form = h(
    "form",
    { className: "filters", role: "search" },
    texts,
    status,
    field("From", "since"),
    field("To", "until"),
    actions,
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const given = [...new FormData(form)]
      .map(([name, value]) => [name, String(value).trim()])
      .filter(([, value]) => value);
    const exact = given.map(([name = "", value = ""]) => [
      name,
      TIMES.includes(name) ? new Date(value).toISOString() : value,
    ]);
    const before = location.hash;
    location.hash = href("audit", Object.fromEntries(exact));
    // The same filter again asks for what is new.
    if (location.hash === before) dispatchEvent(new Event("hashchange"));
  });
  // On a phone the fields would fill the screen, so they start folded.
  const open = Boolean(reset) || matchMedia("(width >= 48rem)").matches;
  return h("details", { className: "search", open }, h("summary", {}, "Filters"), form);
}

/** @param {URLSearchParams} query */
export function auditView(query) {
  const filter = Object.fromEntries(query);
  const list = h("ol", "rows");
  const older = pager("Show older", filter, (records) => list.append(...records.map(row)));
  const title = h("header", "title", h("h1", {}, "Audit"), h("p", "muted", "Every call and answer, newest first"));
  return h("div", {}, title, plot(), h("section", "card log", filters(filter), list, older.element));
}

/** @param {string} session */
export async function sessionView(session) {
  const [list, owner] = [timeline([]), h("p", "muted")];
  const older = pager("Show earlier", { session }, (records) => {
    list.prepend(...records.toReversed().map(step));
    fill(owner, h("code", {}, session), records[0] && ` of ${records[0].user}, oldest first`);
  });
  await older.loaded;
  return h(
    "div",
    {},
    h("header", "title", h("h1", {}, "Session"), owner),
    h("section", "card session", older.element, list),
  );
}
