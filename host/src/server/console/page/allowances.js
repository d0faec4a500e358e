// The standing yeses, each of which lets one tool run unasked in one session.

import { api } from "./api.js";
import { failure, fill, h, href, keepFresh, number } from "./dom.js";

/** @typedef {{ id: string, user: string, tool: string, session: string, approver: string, lasts: string }} Allowance */

const REFRESH_MS = 3000;

/** A row stays when its allowance ends, so that the next one's button does not take its place. */
class Row {
  status = h("p", { className: "verdict", role: "status" });
  end = h("button", "danger", "End");

  /** @param {Allowance} allowance */
  constructor({ id, user, tool, session, approver, lasts }) {
    const where = h("a", { href: href("session", { id: session }) }, h("code", {}, session));
    const given = h("a", { href: href("request", { id }) }, `given by ${approver}`);
    const title = h("h2", {}, h("code", {}, tool), `for ${user}`);
    const about = h("div", {}, title, h("p", "muted", "In ", where, `, ${lasts}; `, given));
    this.element = h("li", {}, about, this.status, this.end);
    this.end.onclick = () => {
      this.end.disabled = true;
      fill(this.status, "Ending…");
      api(`allowances/${encodeURIComponent(id)}/end`, {}).then(
        () => this.showEnded(),
        (error) => {
          this.end.disabled = false;
          fill(this.status, failure(error));
        },
      );
    };
  }

  showEnded() {
    this.end.disabled = true;
    fill(this.status, "Ended. Its calls ask again.");
  }
}

export function allowancesView() {
  /** @type {Map<string, Row>} */
  const rows = new Map();
  const summary = h("p", "muted", "Loading…");
  const list = h("ul", { className: "card allowances", hidden: true });
  const empty = h("div", { className: "empty", hidden: true }, h("strong", {}, "No tool is allowed for a session"));
  const element = h("div", {}, h("header", "title", h("h1", {}, "Allowances"), summary), list, empty);
  void keepFresh(element, summary, REFRESH_MS, async () => {
    /** @type {Allowance[]} */
    const allowances = await api("allowances");
    for (const [id, row] of rows) if (!allowances.some((allowance) => allowance.id === id)) row.showEnded();
    for (const allowance of allowances.filter(({ id }) => !rows.has(id))) {
      const row = new Row(allowance);
      rows.set(allowance.id, row);
      list.append(row.element);
    }
    fill(summary, `${number(allowances.length)} in force. Each lets one tool run unasked in one session.`);
    list.hidden = !rows.size;
    empty.hidden = rows.size > 0;
  });
  return element;
}
