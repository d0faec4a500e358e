// One call on a card: its arguments, and how it stands.

import { fill, h, href, inParts } from "./dom.js";
import { verdict } from "./verdict.js";

/**
 * @typedef {import("./verdict.js").Standing} Standing
 * @typedef {Standing & {
 *   user: string, tool: string, risk: string, session: string, description: string | null,
 *   title: string, arguments: string, shown_arguments: string | null, called_by: string | null,
 *   trial: string | null, is_shown_by_files: boolean, reason: string, needs: string, created: string,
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
   * @param {() => void} onChange Told when the reader opens the last of the arguments.
   */
  constructor(request, isOneOfSeveral, onChange) {
    const { id, shown_arguments, description, trial, is_shown_by_files, is_staged } = request;
    this.id = id;
    /** @type {Standing} */
    this.standing = request;
    const { element: list, isWhole } = inParts(shown_arguments ?? request.arguments, () => {
      this.needsOpening = false;
      onChange();
    });
    // Where the files show all that the call does, its arguments would only say it again.
    this.needsOpening = !isWhole && !is_shown_by_files;
    const about = !isOneOfSeveral && description && h("p", "muted description", description);
    const link = h("a", { href: href("request", { id }), title: "Answer it by itself" }, h("code", {}, id));
    const given = is_shown_by_files
      ? h("details", {}, h("summary", {}, "Arguments"), list, about)
      : [!isOneOfSeveral && h("h3", {}, "Arguments"), list, about];
    this.element = h(
      "section",
      { className: "call", hidden: is_staged },
      isOneOfSeveral && [h("h4", {}, callTitle(request), link), this.verdict],
      given,
      trial && h("p", "trial", h("strong", {}, "Tried on a private copy: "), trial),
    );
    this.show(request);
  }

  /** @param {Standing} standing */
  show(standing) {
    this.standing = standing;
    const { tone, text } = verdict(standing);
    this.element.dataset.tone = tone;
    fill(this.verdict, text);
  }
}
