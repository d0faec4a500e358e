// One session: what it did, in order, and what it changed.

import { sessionChanges } from "./changes.js";
import { fill, h, href } from "./dom.js";
import { foldRepeats, pager, timelineStep, withoutEndedStarts } from "./records.js";

/** @param {Record<string, string>} query `at` is the record to open at. Without it, the timeline opens at its end. */
export async function sessionView({ id: session = "", at }) {
  const list = h("ol", "timeline");
  const owner = h("p", "muted");
  /** @type {import("./records.js").AuditRecord[]} Newest first. */
  let loaded = [];
  /** @type {Map<string, HTMLElement>} Kept, so that a step which the reader opened stays open as more are loaded. */
  const drawn = new Map();

  /** @param {{ records: typeof loaded }} page */
  const add = ({ records }) => {
    loaded = [...loaded, ...records].sort((a, b) => b.seq - a.seq);
    const steps = foldRepeats(withoutEndedStarts(loaded).reverse());
    const call = loaded.find(({ seq }) => seq === Number(at))?.call;
    const elements = steps.map((step) => {
      const element = drawn.get(String(step.seqs)) ?? timelineStep(step);
      drawn.set(String(step.seqs), element);
      element.classList.toggle("origin", step.seqs.includes(Number(at)) || (Boolean(call) && step.first.call === call));
      return element;
    });
    list.replaceChildren(...elements);
    const user = loaded[0]?.user;
    const link = user && h("a", { href: href("audit", { user }) }, user);
    fill(owner, h("code", {}, session), link && [" of ", link, ", oldest first"]);
  };
  const earlier = pager("Show earlier", "before", { session, before: at ? String(Number(at) + 1) : "" }, add);
  const later = at ? pager("Show later", "after", { session, after: at }, add) : undefined;
  const [changes] = await Promise.all([sessionChanges(session), earlier.loaded, later?.loaded]);

  const title = h("header", "title", h("h1", {}, "Session"), owner);
  const element = h("div", {}, title, h("section", "card session", earlier.element, list, later?.element), changes);
  element.addEventListener("shown", () => {
    const origin = list.querySelector(".origin summary");
    origin?.scrollIntoView({ block: "center" });
    if (origin instanceof HTMLElement) origin.focus({ preventScroll: true });
  });
  return element;
}
