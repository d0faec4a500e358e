// Changes to files: a line for each file, and then the diff.

import { api, withQuery } from "./api.js";
import { diff } from "./diff.js";
import { badge, h, listInParts } from "./dom.js";

/**
 * @typedef {{ path: string, group: number, verb: string, name: string, amount: string }} ChangedFile
 * @typedef {{ folder: string, counts: string, files: ChangedFile[], diff: string, can_choose: boolean }} Changes
 */

const PART_FILES = 100;
const SESSION_STATES = { staged: "Waiting for a yes", applied: "Applied", undone: "Undone", discarded: "Discarded" };

export class ChangesView {
  /** @type {{ box: HTMLInputElement, group: number }[]} Of the files that are on the page. */
  boxes = [];
  /** @type {Set<number>} Files that depend on each other, such as a copy and the deletion of its source, are one group. */
  groupsLeftOut = new Set();
  isFrozen = false;

  /**
   * @param {Changes} changes
   * @param {() => void} [onChoice]
   */
  constructor(changes, onChoice) {
    this.changes = changes;
    this.onChoice = onChoice;
    const { folder, counts, files } = changes;
    const losesText = files.some(({ verb }) => verb === "deleted" || verb === "replaced");
    const totals = [h("strong", losesText ? "error" : "", counts), h("span", "muted", "in ", h("code", {}, folder))];
    const list = listInParts(h("ul", "files"), files, PART_FILES, "file", (file) => this.row(file));
    this.element = h("div", "changes", h("p", "totals", totals), list, diff(changes.diff));
  }

  /** @param {ChangedFile} file */
  row({ group, verb, name, amount }) {
    const box = this.changes.can_choose && h("input", { type: "checkbox", ariaLabel: `Apply ${name}` });
    if (box) {
      box.onchange = () => this.choose(group, box.checked);
      box.checked = !this.groupsLeftOut.has(group);
      box.disabled = this.isFrozen;
      this.boxes.push({ box, group });
    }
    return h("li", {}, box, badge(verb), h("code", {}, name), h("span", "amount", amount));
  }

  /**
   * @param {number} group
   * @param {boolean} isChosen
   */
  choose(group, isChosen) {
    this.groupsLeftOut[isChosen ? "delete" : "add"](group);
    for (const { box, group } of this.boxes) box.checked = !this.groupsLeftOut.has(group);
    this.onChoice?.();
  }

  /** The paths that a yes is for, unless it is for all. */
  get chosen() {
    if (!this.groupsLeftOut.size) return undefined;
    return this.changes.files.filter(({ group }) => !this.groupsLeftOut.has(group)).map(({ path }) => path);
  }

  /** @param {boolean} isFrozen */
  freeze(isFrozen) {
    this.isFrozen = isFrozen;
    for (const { box } of this.boxes) box.disabled = isFrozen;
  }
}

/** @param {string} session */
export async function sessionChanges(session) {
  /** @type {Record<string, Changes | undefined>} */
  const byState = await api(withQuery("changes", { session }));
  return Object.entries(SESSION_STATES).map(([state, title]) => {
    const changes = byState[state];
    return changes && h("section", "card session", h("h2", {}, `Files: ${title}`), new ChangesView(changes).element);
  });
}
