// The calls that wait. A card is built once and then stays where it is, even when it has been answered or the reader
// has been away, so that nothing moves under the pointer and nothing typed is lost.

import { api, withQuery } from "./api.js";
import { loadCard } from "./card.js";
import { counted, failure, fill, h, href, number } from "./dom.js";

/**
 * @typedef {import("./card.js").Card} Card
 * @typedef {{ id: string, yeses: number, question?: string }} Listed
 * @typedef {{ waiting: number, requests: Listed[], user: Record<string, number>, tool: Record<string, number> }} Listing
 */

const PAGE_CARDS = 20;
const KEYS = "j and k move · a approves · d denies, with a reason · x selects · / filters";

/** The cards for one set of filters. */
class Queue {
  /** @type {Card[]} */
  cards = [];
  /** How many cards may be unanswered at once. */
  room = PAGE_CARDS;
  scrolledTo = 0;
  /** @type {Promise<unknown>} Refreshes take turns, or two of them could each add the same card. */
  refreshed = Promise.resolve();

  list = h("div", "requests");
  summary = h("p", "muted", "Loading…");
  empty = h("div", { className: "empty", hidden: true });
  more = h("button", { className: "more", hidden: true, onclick: () => this.showMore() });
  clear = h("button", { className: "quiet", disabled: true, onclick: () => this.clearAnswered() }, "Clear answered");
  selectAll = h("button", { className: "quiet", onclick: () => this.select(true) }, "Select all shown");
  choosers = { user: h("select"), tool: h("select"), state: h("select") };
  selection = h("strong");
  reason = h("input", { maxLength: 1000, placeholder: "Reason, if you deny them", ariaLabel: "Reason for all" });
  several = h(
    "div",
    { className: "several", hidden: true, role: "group", ariaLabel: "Selected requests" },
    this.selection,
    h("button", { className: "quiet", onclick: () => this.select(false) }, "Unselect"),
    this.reason,
    h("button", { className: "danger", onclick: () => this.answerSelected("deny") }, "Deny selected"),
    h("button", { className: "primary", onclick: () => this.answerSelected("approve") }, "Approve selected"),
  );

  /** @param {Record<string, string>} filter With `id`, it is of one request, in whatever state. */
  constructor(filter) {
    this.filter = filter;
    for (const [name, chooser] of Object.entries(this.choosers)) {
      chooser.onchange = () => {
        const chosen = Object.entries({ ...filter, [name]: chooser.value }).filter(([, value]) => value);
        location.hash = href("inbox", Object.fromEntries(chosen));
      };
    }
    const { user, tool, state } = this.choosers;
    state.append(new Option("Waiting", ""), new Option("Approved, not yet run", "approved", false, !!filter.state));
    const session = filter.session && h("p", "muted", "In ", h("code", {}, filter.session));
    const labels = [h("label", {}, "Show", state), h("label", {}, "User", user), h("label", {}, "Tool", tool)];
    const tools = h("div", "toolbar", labels, session, h("span", "ends", this.selectAll, this.clear));
    const title = h("header", "title", h("h1", {}, filter.id ? "Request" : "Inbox"), this.summary);
    title.append(h("p", "muted keys", KEYS));
    this.element = h("div", {}, title, !filter.id && tools, this.list, this.empty, this.more, this.several);
    this.element.addEventListener("change", () => this.showSelection());
    this.element.addEventListener("shown", () => scrollTo(0, this.scrolledTo));
  }

  /** @returns {Promise<number>} How many calls wait, whatever the filters. */
  refresh() {
    const refreshed = this.refreshed.then(() => this.load());
    this.refreshed = refreshed.catch(() => {});
    return refreshed;
  }

  async load() {
    const { id, ...filter } = this.filter;
    /** @type {Listing} */
    const listing = await api(withQuery("inbox", filter));
    if (id === undefined) await this.showListing(listing);
    else if (!this.cards.length) await this.showOne(id);
    const yeses = new Map(filter.state ? [] : listing.requests.map(({ id, yeses }) => [id, yeses]));
    await Promise.all(this.cards.map((card) => card.refresh(yeses)));
    this.clear.disabled = this.cards.every((card) => this.isListed(card));
    this.showSelection();
    return listing.waiting;
  }

  /** @param {string} id */
  async showOne(id) {
    try {
      this.add([await loadCard([id])]);
      fill(this.summary, h("a", { href: "#inbox" }, "All that wait"));
    } catch (error) {
      fill(this.summary, failure(error));
    }
  }

  /** @param {Listing} listing */
  async showListing({ waiting, requests, user, tool }) {
    const shown = new Set(this.cards.flatMap((card) => card.ids));
    // A call that joins a question later gets a card of its own, so that no yes covers a call which came unseen.
    const fresh = [
      ...Map.groupBy(
        requests.filter(({ id }) => !shown.has(id)),
        (one) => one.question ?? one.id,
      ).values(),
    ];
    const room = Math.max(0, this.room - this.cards.filter((card) => this.isListed(card)).length);
    // A request that cannot be read is tried again each time, and hides no other.
    const loads = await Promise.allSettled(fresh.splice(0, room).map((calls) => loadCard(calls.map(({ id }) => id))));
    this.add(loads.flatMap((load) => (load.status === "fulfilled" ? [load.value] : [])));
    const failed = loads.find((load) => load.status === "rejected");

    const isAll = requests.length === waiting;
    const listed = isAll ? `${number(waiting)} waiting` : `${number(requests.length)} of ${number(waiting)} waiting`;
    fill(this.summary, this.filter.state ? `${number(requests.length)} approved, not yet run` : waiting > 0 && listed);
    if (failed) this.summary.append(". Not all are shown. ", failure(failed.reason));
    fill(this.more, `Show ${number(Math.min(fresh.length, PAGE_CARDS))} more of ${number(fresh.length)}`);
    this.more.hidden = !fresh.length;
    const nothing = isAll && !this.filter.state ? "Nothing is waiting" : "Nothing matches";
    fill(this.empty, h("strong", {}, nothing), "New requests appear here by themselves.");
    this.empty.hidden = this.cards.length + requests.length > 0;
    offer(this.choosers.user, user, this.filter.user);
    offer(this.choosers.tool, tool, this.filter.tool);
  }

  /** @param {Card[]} cards */
  add(cards) {
    this.cards.push(...cards);
    this.list.append(...cards.map((card) => card.element));
  }

  /** @param {Card} card */
  isListed(card) {
    return card.has(this.filter.state ? "approved" : "pending");
  }

  showMore() {
    this.room += PAGE_CARDS;
    this.refresh().catch((error) => fill(this.summary, failure(error)));
  }

  clearAnswered() {
    this.cards = this.cards.filter((card) => this.isListed(card));
    this.list.replaceChildren(...this.cards.map((card) => card.element));
    this.empty.hidden = this.cards.length > 0;
    this.clear.disabled = true;
  }

  /** @param {boolean} isSelected */
  select(isSelected) {
    for (const card of this.cards) card.selector.checked = isSelected && this.isListed(card);
    this.showSelection();
  }

  get selected() {
    return this.cards.filter((card) => card.selector.checked);
  }

  showSelection() {
    const calls = this.selected.flatMap((card) => card.ids).length;
    fill(this.selection, `${counted(calls, "call")} selected`);
    this.several.hidden = !calls;
  }

  /**
   * A card that cannot take the answer stays selected, and says why.
   * @param {"approve" | "deny"} verb
   */
  async answerSelected(verb) {
    const reason = this.reason.value;
    this.reason.value = "";
    await Promise.all(this.selected.map((card) => (verb === "deny" ? card.deny(reason) : card.approve())));
    this.showSelection();
  }

  /** @param {string} key */
  takeKey(key) {
    const at = this.cards.findIndex((card) => card.element.contains(document.activeElement));
    const card = this.cards[at];
    /** @type {Record<string, () => unknown>} */
    const actions = {
      j: () => this.cards[at + 1]?.focus(),
      k: () => this.cards[Math.max(at - 1, 0)]?.focus(),
      a: () => card?.approve(),
      d: () => card?.reason.focus(),
      x: () => card?.selector.click(),
      "/": () => this.choosers.user.focus(),
    };
    actions[key]?.();
    return key in actions;
  }
}

/**
 * Lists the values that a filter could have, each with its number of requests.
 * @param {HTMLSelectElement} chooser
 * @param {Record<string, number>} counts
 * @param {string} chosen
 */
function offer(chooser, counts, chosen = "") {
  // Changing an open list would move its choices under the pointer.
  if (document.activeElement === chooser && chooser.options.length) return;
  const values = Object.entries({ ...(chosen && { [chosen]: 0 }), ...counts });
  const options = values.map(([value, count]) => new Option(`${value} (${number(count)})`, value));
  chooser.replaceChildren(new Option("Any", ""), ...options);
  chooser.value = chosen;
}

export class Inbox {
  /** @type {Map<string, Queue>} */
  queues = new Map();
  current = new Queue({});

  /** @param {Record<string, string>} filter */
  view(filter) {
    const key = String(new URLSearchParams(filter));
    const queue = this.queues.get(key) ?? new Queue(filter);
    this.queues.set(key, queue);
    this.current = queue;
    queue.choosers.state.value = filter.state ?? "";
    queue.refresh().catch((error) => fill(queue.summary, failure(error)));
    return queue.element;
  }

  /** Brings what is on view up to date, and returns how many calls wait. */
  async refresh() {
    if (this.current.element.isConnected) return this.current.refresh();
    /** @type {Listed[]} */
    const waiting = await api("approvals");
    return waiting.length;
  }

  /** Remembers the reader's place, for when they come back. */
  leave() {
    if (this.current.element.isConnected) this.current.scrolledTo = scrollY;
  }

  /** @param {KeyboardEvent} event */
  takeKey(event) {
    const { target, key, ctrlKey, metaKey, altKey, repeat } = event;
    if (!this.current.element.isConnected || ctrlKey || metaKey || altKey || (repeat && key === "a")) return;
    const isTyping = target instanceof HTMLElement && target.matches("input:not([type=checkbox]), select");
    if (isTyping && key === "Escape") (target.closest("article") ?? target.closest("main"))?.focus();
    if (!isTyping && this.current.takeKey(key)) event.preventDefault();
  }
}
