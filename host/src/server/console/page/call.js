// One call on a card: its arguments, and what it would change.

import { ChangesView } from "./changes.js";
import { fill, h, href, inParts } from "./dom.js";
import { verdict } from "./verdict.js";

/**
 * @typedef {import("./verdict.js").Standing} Standing
 * @typedef {Standing & {
 *   user: string, tool: string, risk: string, session: string, description: string | null,
 *   title: string, shown_arguments: string, called_by: string | null,
 *   changes?: import("./changes.js").Changes | null, reason: string, needs: string, created: string,
 *   for_session: boolean, session_ends: string | null,
 * }} Request
 */

/**
 * The tool, and what it acts on.
 * @param {Request} request
 */
export const callTitle = ({ tool, title }) => [h("code", {}, tool), h("span", "subject", title.slice(tool.length))];

export class CallView {
  verdict = h("p", "verdict");

  /**
   * @param {Request} request
   * @param {boolean} isOneOfSeveral
   * @param {() => void} onChange Told when the reader opens the last of the arguments, or chooses files.
   */
  constructor(request, isOneOfSeveral, onChange) {
    const { id, shown_arguments, changes, description } = request;
    this.id = id;
    /** @type {Standing} */
    this.standing = request;
    this.changes = changes && new ChangesView(changes, onChange);
    const { element: list, isWhole } = inParts(shown_arguments, () => {
      this.isOpened = true;
      onChange();
    });
    this.isOpened = isWhole;
    const about = description && h("p", "muted description", description);
    const link = h("a", { href: href("request", { id }), title: "Answer it by itself" }, h("code", {}, id));
    this.element = h(
      "section",
      "call",
      isOneOfSeveral && [h("h4", {}, callTitle(request), link), this.verdict],
      this.changes
        ? [this.changes.element, h("details", {}, h("summary", {}, "Arguments"), list, about)]
        : [!isOneOfSeveral && h("h3", {}, "Arguments"), list, !isOneOfSeveral && about],
    );
    this.show(request);
  }

  /** @param {Standing} standing */
  show(standing) {
    this.standing = standing;
    const { tone, text } = verdict(standing);
    this.element.dataset.tone = tone;
    fill(this.verdict, text);
    if (standing.state !== "pending") this.changes?.freeze();
  }

  /** What the reader has yet to do before they can approve it. */
  get obstacle() {
    if (this.changes) return this.changes.chosen?.length === 0 && "Choose a file to approve, or deny them all.";
    return !this.isOpened && "Open all of the arguments to approve.";
  }

  /** What a yes says beside yes. */
  get choice() {
    return this.changes?.chosen ? { files: this.changes.chosen } : {};
  }
}
