// The calls that wait. A card is built once and then stays where it is, even when it has been
// answered, so that nothing moves under the pointer and nothing typed is lost.

import { api } from "./api.js";
import { badge, clock, fill, h, href, json, number, sentence, time } from "./dom.js";
import { fetchRecords, timeline, withoutEndedStarts } from "./records.js";

/**
 * @typedef {{
 *   id: string, user: string, tool: string, risk: string, session: string, description: string | null,
 *   arguments: string, approved_by: string[],
 *   state: "pending" | "approved" | "denied" | "spent" | "expired", reason: string, needs: string,
 *   for_session: boolean, denial: string | null, created: string, expires: string, cannot_approve: string | null,
 * }} Approval
 */

const MAX_OPEN_CARDS = 50;
const EARLIER_CALLS = 5;
/** Longer arguments open on request, so that a few calls cannot bury the rest or stall the page. */
const MAX_UNASKED_CHARS = 50_000;

/** @param {Approval} approval */
async function earlier({ id, session, created }) {
  // A record made in the same millisecond may have come first.
  const until = new Date(Date.parse(created) + 1).toISOString();
  const { records, more } = await fetchRecords({ session, until, limit: String(4 * EARLIER_CALLS) });
  const before = withoutEndedStarts(records).filter((record) => record.approval !== id);
  const hasMore = more || before.length > EARLIER_CALLS;
  const heading = h(
    "h3",
    {},
    "Earlier in this session",
    h("a", { href: href("session", { id: session }) }, "Timeline"),
  );
  const list = timeline(before.slice(0, EARLIER_CALLS).reverse());
  const note = hasMore ? `The last ${list.children.length}:` : !before.length && "Nothing. This is its first call.";
  return h("section", "earlier", heading, note && h("p", "muted", note), list);
}

/** @param {Approval} approval */
function verdict({ state, approved_by, denial }) {
  const people = approved_by.join(" and ");
  return {
    pending: people && `${people} approved. It still waits for others.`,
    approved: `Approved by ${people}. It runs when the agent resumes it.`,
    spent: `Approved by ${people}, and run.`,
    denied: `Denied: ${denial}`,
    expired: "Expired.",
  }[state];
}

class Card {
  reason = h("input", { name: "reason", maxLength: 1000, autocomplete: "off", placeholder: "Reason, if you deny it" });
  deny = h("button", "danger", "Deny");
  approve = h("button", { className: "primary", type: "button" }, "Approve");
  allow = h("button", { type: "button" }, "Approve for the session");
  status = h("p", { className: "verdict", role: "status", tabIndex: -1 });
  isAnswering = false;
  isFolded = false;

  /**
   * @param {Approval} approval
   * @param {HTMLElement} history
   */
  constructor(approval, history) {
    const { id, tool, user, risk, description, reason, needs, created, expires } = approval;
    this.approval = approval;
    this.reason.ariaLabel = "Reason for denying, which the model is told";
    const form = h("form", {}, this.status, this.reason, this.deny, approval.for_session && this.allow, this.approve);
    this.element = h(
      "article",
      { className: "card request", id, ariaLabel: `${tool} for ${user}` },
      h(
        "header",
        {},
        h("h2", {}, h("code", {}, tool), badge(risk, `${risk} risk`)),
        h("p", "muted", "for ", h("strong", {}, user), " at ", time(created), " · ", h("code", {}, id)),
      ),
      h(
        "p",
        "why",
        h("strong", {}, "Why it asks"),
        h("span", {}, reason),
        h("span", "muted", `Needs ${needs}, by ${clock(expires, "short")}`),
      ),
      h(
        "div",
        "facts",
        h(
          "section",
          {},
          h("h3", {}, "Arguments"),
          this.argumentsOf(approval),
          description && h("p", "muted description", description),
        ),
        history,
      ),
      form,
    );
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      void this.answer("deny", { reason: this.reason.value });
    });
    this.approve.addEventListener("click", () => void this.answer("approve", {}));
    this.allow.addEventListener("click", () => void this.answer("approve", { for_session: true }));
    this.show(approval);
  }

  /** @param {Approval} approval */
  argumentsOf({ arguments: text }) {
    this.isFolded = text.length > MAX_UNASKED_CHARS;
    if (!this.isFolded) return json(text);
    const unfold = h("button", {}, `Show all ${number(text.length)} characters`);
    unfold.addEventListener("click", () => {
      const whole = Object.assign(json(text), { tabIndex: -1 });
      unfold.replaceWith(whole);
      whole.focus({ preventScroll: true });
      this.isFolded = false;
      this.show(this.approval);
    });
    return unfold;
  }

  get isOpen() {
    return this.approval.state === "pending";
  }

  /** @param {Approval} approval */
  show(approval) {
    // Answers can arrive out of order, and a closed request never opens again.
    if (!this.isOpen && approval.state === "pending") return;
    const hadFocus = this.status.parentElement?.contains(document.activeElement);
    this.approval = approval;
    this.element.dataset.state = approval.state;
    this.reason.disabled = this.deny.disabled = !this.isOpen;
    this.approve.disabled = this.allow.disabled = !this.isOpen || this.isFolded || approval.cannot_approve !== null;
    const obstacle = approval.cannot_approve
      ? sentence(approval.cannot_approve)
      : this.isFolded && "Open the arguments to approve.";
    fill(this.status, verdict(approval) || obstacle);
    if (hadFocus && !this.status.parentElement?.querySelector(":enabled:focus")) this.status.focus();
  }

  /**
   * @param {"approve" | "deny"} verb
   * @param {object} details
   */
  async answer(verb, details) {
    if (this.isAnswering) return;
    this.isAnswering = true;
    try {
      this.show(await api(`approvals/${this.approval.id}/${verb}`, details));
    } catch (error) {
      fill(this.status, h("span", "error", sentence(error)));
    }
    this.isAnswering = false;
  }
}

export class Inbox {
  /** @type {Map<string, Card>} */
  cards = new Map();
  list = h("div", "requests");
  summary = h("p", "muted", "Loading…");
  empty = h(
    "div",
    { className: "empty", hidden: true },
    h("strong", {}, "Nothing is waiting"),
    "New requests appear here by themselves.",
  );
  clear = h("button", { className: "quiet", hidden: true, onclick: () => this.clearAnswered() }, "Clear answered");
  element = h("div", {}, h("header", "title", h("h1", {}, "Inbox"), this.summary, this.clear), this.list, this.empty);

  view() {
    this.clearAnswered();
    return this.element;
  }

  clearAnswered() {
    for (const [id, card] of this.cards) {
      if (card.isOpen) continue;
      card.element.remove();
      this.cards.delete(id);
      this.empty.hidden = this.cards.size > 0;
    }
    this.clear.hidden = true;
  }

  /** Brings the cards up to date, and returns how many calls wait. */
  async refresh() {
    /** @type {{ id: string, yeses: number }[]} */
    const waiting = await api("approvals");
    const yeses = new Map(waiting.map(({ id, yeses }) => [id, yeses]));
    for (const [id, card] of this.cards) {
      if (card.isOpen && yeses.get(id) !== card.approval.approved_by.length) card.show(await api(`approvals/${id}`));
    }
    const fresh = waiting.slice(0, MAX_OPEN_CARDS).filter(({ id }) => !this.cards.has(id));
    const built = fresh.map(async ({ id }) => {
      /** @type {Approval} */
      const approval = await api(`approvals/${id}`);
      return new Card(approval, await earlier(approval));
    });
    for (const card of await Promise.all(built)) {
      this.cards.set(card.approval.id, card);
      this.list.append(card.element);
    }
    const shown = waiting.length > MAX_OPEN_CARDS ? `. These are the oldest ${MAX_OPEN_CARDS}` : "";
    fill(this.summary, waiting.length > 0 && `${number(waiting.length)} waiting${shown}`);
    this.empty.hidden = this.cards.size > 0;
    this.clear.hidden = [...this.cards.values()].every((card) => card.isOpen);
    return waiting.length;
  }
}
