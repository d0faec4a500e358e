// One question: a call, or the calls of one reply, with what they would do and the way to answer.

import { api, withQuery } from "./api.js";
import { CallView, callTitle } from "./call.js";
import { ChangesView } from "./changes.js";
import { badge, clock, counted, failure, fill, h, href, number, sentence, time } from "./dom.js";
import { fetchRecords, foldRepeats, timelineStep, withoutEndedStarts } from "./records.js";
import { isSettled, verdict } from "./verdict.js";

/**
 * @typedef {import("./call.js").Request} Request
 * @typedef {import("./verdict.js").Standing} Standing
 * @typedef {{ requests: Request[], changes: import("./changes.js").Changes | null, are_changes_gone: boolean }} Asked
 */

const EARLIER_STEPS = 5;
const RISKS = ["safe", "low", "high"];

/** @param {Request[]} requests */
async function earlier(requests) {
  const { session = "", created = "" } = requests[0] ?? {};
  // A record made in the same millisecond may have come first.
  const until = new Date(Date.parse(created) + 1).toISOString();
  const { records, more } = await fetchRecords({ session, until, limit: String(4 * EARLIER_STEPS) });
  const others = withoutEndedStarts(records).filter(({ approval }) => !requests.some(({ id }) => id === approval));
  const steps = foldRepeats(others.reverse());
  const at = String(records[0]?.seq ?? "");
  const link = h("a", { href: href("session", { id: session, at }) }, "Timeline");
  const list = h("ol", "timeline", steps.slice(-EARLIER_STEPS).map(timelineStep));
  const hasMore = more || steps.length > EARLIER_STEPS;
  const note = hasMore ? `The last ${list.children.length}:` : !steps.length && "Nothing. This is its first call.";
  return h("section", "earlier", h("h3", {}, "Earlier in this session", link), note && h("p", "muted", note), list);
}

/** @param {string[]} ids */
export async function loadCard(ids) {
  /** @type {Asked} */
  const asked = await api(withQuery("card", { ids: ids.join(" ") }));
  const [first] = asked.requests;
  if (!first) throw new Error("a card needs a request");
  return new Card(first, asked, await earlier(asked.requests));
}

export class Card {
  selector = h("input", { type: "checkbox", ariaLabel: "Select" });
  reason = h("input", { name: "reason", maxLength: 1000, autocomplete: "off", placeholder: "Reason, if you deny it" });
  no = h("button", { className: "danger", type: "button", onclick: () => this.deny(this.reason.value) });
  yes = h("button", { className: "primary", type: "button", onclick: () => this.approve() }, "Approve");
  allow = h("button", { type: "button", onclick: () => this.approve({ for_session: true }) });
  status = h("p", { className: "verdict", role: "status", tabIndex: -1 });
  /** @type {"approve" | "deny" | null} The last answer that is on its way. */
  sending = null;
  /** @type {Promise<unknown>} Answers and refreshes take turns, so that the last to be shown is the newest. */
  turn = Promise.resolve();
  /** @type {unknown} Why the last answer was not taken. */
  failed = null;

  /**
   * @param {Request} first
   * @param {Asked} asked
   * @param {HTMLElement} history
   */
  constructor(first, { requests, changes, are_changes_gone }, history) {
    const { id, user, needs, created, expires } = first;
    const isBatch = requests.length > 1;
    this.ids = requests.map((request) => request.id);
    this.calls = requests.map((request) => new CallView(request, isBatch, () => this.show()));
    this.changes = changes && new ChangesView(changes, () => this.show());
    this.areChangesGone = are_changes_gone;
    this.reason.ariaLabel = "Reason for denying, which the model is told";

    const tools = [...new Set(requests.map(({ tool }) => tool))].join(", ");
    const risk = RISKS.findLast((risk) => requests.some((request) => request.risk === risk)) ?? first.risk;
    const several = [h("code", {}, tools), h("span", "subject", `${number(requests.length)} calls, in order`)];
    const heading = h("h2", {}, this.selector, isBatch ? several : callTitle(first), badge(risk, `${risk} risk`));
    const caller = first.called_by && [" from ", h("code", {}, first.called_by)];
    const whose = h("a", { href: href("inbox", { user }), title: "Only this user’s" }, h("strong", {}, user));
    const link = h("a", { href: href("request", { id }) }, h("code", {}, id));
    const why = [...new Set(requests.map(({ reason }) => reason))].join("; ");
    const mayAllow = requests.every(({ for_session }) => for_session);
    const ends = first.session_ends;
    const reach = ends ? `in all of ${user}’s clients until ${clock(ends, "short")}` : "for the rest of this session";
    fill(this.allow, ends ? "Approve for the day" : "Approve for the session");
    const allowed = first.is_staged ? "changes to files go unasked" : `${tools} run unasked, with any arguments`;
    const allowance = [
      `“${this.allow.textContent}” lets ${allowed}, ${reach}. A later no ends that, as can `,
      h("a", { href: "#allowances" }, "Allowances"),
      ".",
    ];
    const form = h("form", {}, this.status, this.reason, this.no, mayAllow && this.allow, this.yes);
    const timeline = h("a", { href: href("session", { id: first.session }) }, "its session");
    const gone = are_changes_gone && h("p", "muted", "Its changes no longer wait. They are shown with ", timeline, ".");
    this.element = h(
      "article",
      { className: "card request", id, tabIndex: -1, ariaLabel: `${tools} for ${user}` },
      h(
        "header",
        {},
        heading,
        h("p", "muted", "for ", whose, caller, " at ", time(created), !isBatch && [" · ", link]),
      ),
      h(
        "p",
        "why",
        h("strong", {}, "Why it asks"),
        h("span", {}, why),
        h("span", "muted", `Needs ${needs}, by ${clock(expires, "short")}`),
      ),
      h(
        "div",
        "facts",
        h(
          "div",
          "calls-asked",
          this.changes?.element,
          gone,
          this.calls.map((call) => call.element),
        ),
        history,
      ),
      mayAllow && h("p", "muted allowance", allowance),
      form,
    );
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (this.reason.value.trim()) return void this.deny(this.reason.value);
      fill(this.status, "Type a reason and press Enter, or press Deny to give none.");
    });
    this.show();
  }

  /** @param {Standing["state"][]} states */
  has(...states) {
    return this.calls.some((call) => states.includes(call.standing.state));
  }

  focus() {
    this.element.focus({ preventScroll: true });
    this.element.scrollIntoView({ block: this.element.offsetHeight > innerHeight ? "start" : "center" });
  }

  /** Why this reader cannot approve it as it stands. */
  get obstacle() {
    const waiting = this.calls.filter((call) => call.standing.state === "pending");
    const refusal = waiting.map((call) => call.standing.cannot_approve).find(Boolean);
    if (refusal) return sentence(refusal);
    if (this.areChangesGone) return "What it asked about has changed since, so it cannot be approved.";
    if (this.changes?.chosen?.length === 0) return "Choose a file to approve, or deny them all.";
    return waiting.some((call) => call.needsOpening) && "Open all of the arguments to approve.";
  }

  show() {
    const hadFocus = this.status.parentElement?.contains(document.activeElement);
    const waits = this.has("pending");
    const mayDeny = this.has("pending", "approved");
    const chosen = this.changes?.chosen;
    this.yes.disabled = !waits || Boolean(this.sending || this.obstacle);
    this.allow.disabled = this.yes.disabled || Boolean(chosen);
    fill(this.yes, chosen ? `Approve ${counted(chosen.length, "file")}` : "Approve");
    this.changes?.freeze(!waits || Boolean(this.sending));
    // A no may follow a yes that is still on its way, and then takes it back.
    this.reason.disabled = this.no.disabled = !mayDeny || this.sending === "deny";
    fill(this.no, mayDeny && !waits ? "Take back" : "Deny");
    this.selector.disabled = !mayDeny;
    this.selector.checked &&= mayDeny;

    const verdicts = this.calls.map((call) => verdict(call.standing));
    const isAlike = verdicts.every(({ text }) => text === verdicts[0]?.text);
    const whole = (isAlike && verdicts[0]) || { tone: "plain", text: "These calls stand differently: see each one." };
    const sending = this.sending && (this.sending === "deny" ? "Denying…" : "Approving…");
    fill(this.status, sending || (this.failed ? failure(this.failed) : whole.text || this.obstacle));
    this.element.dataset.tone = sending ? "plain" : whole.tone;
    this.element.classList.toggle("answered", !waits);
    this.element.ariaBusy = String(Boolean(sending));
    if (hadFocus && !this.status.parentElement?.querySelector(":enabled:focus")) {
      this.status.focus({ preventScroll: true });
    }
  }

  /** @param {() => Promise<void>} work */
  inTurn(work) {
    const done = this.turn.then(work);
    this.turn = done.catch(() => {});
    return done;
  }

  /** @param {Map<string, number>} yeses Of each request that is known to wait. */
  refresh(yeses) {
    return this.inTurn(async () => {
      for (const call of this.calls) {
        const { state, approved_by } = call.standing;
        if (isSettled(call.standing) || (state === "pending" && yeses.get(call.id) === approved_by.length)) continue;
        const before = JSON.stringify(call.standing);
        call.show(await api(`approvals/${call.id}/standing`));
        if (before === JSON.stringify(call.standing)) continue;
        this.failed = null;
        this.show();
      }
    });
  }

  /** @param {object} details */
  async approve(details = {}) {
    if (!this.yes.disabled) await this.answer("approve", ["pending"], { ...details, files: this.changes?.chosen });
  }

  /** @param {string} reason */
  async deny(reason) {
    if (!this.no.disabled) await this.answer("deny", ["pending", "approved"], { reason });
  }

  /**
   * @param {"approve" | "deny"} verb
   * @param {Standing["state"][]} states Those in which a call can take this answer.
   * @param {object} details
   */
  async answer(verb, states, details) {
    this.sending = verb;
    this.show();
    const send = async () => {
      this.failed = null;
      const calls = this.calls.filter((call) => states.includes(call.standing.state));
      if (!calls.length) throw new Error("this came too late: it can no longer be answered");
      /** @type {Standing[]} */
      const answered = await api("answers", { ids: calls.map(({ id }) => id), [verb]: details });
      for (const standing of answered) calls.find(({ id }) => id === standing.id)?.show(standing);
      this.selector.checked = false;
    };
    await this.inTurn(send).catch((error) => (this.failed = error));
    if (this.sending === verb) this.sending = null;
    this.show();
  }
}
