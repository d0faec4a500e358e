// Changes to files: a line for each file, and then the diff.

import { api, withQuery } from "./api.js";
import { diff } from "./diff.js";
import { badge, counted, h, listInParts, number } from "./dom.js";

/**
 * @typedef {{
 *   path: string, kind: string, from: string | null, is_folder: boolean, size: number,
 *   is_text: boolean, added: number, removed: number, replaced: boolean,
 * }} ChangedFile
 * @typedef {{ folder: string, files: ChangedFile[], diff: string, groups?: string[][] }} Changes
 */

const PART_FILES = 100;
const SESSION_STATES = { staged: "Waiting for a yes", applied: "Applied", undone: "Undone", discarded: "Discarded" };

/** @param {ChangedFile[]} files */
function totals(files) {
  const deleted = files.filter((file) => file.kind === "deleted").length;
  const replaced = files.filter((file) => file.replaced).length;
  const losses = [
    deleted && `deletes ${counted(deleted, "file")}`,
    replaced && `replaces ${counted(replaced, "file")}`,
  ];
  const lost = losses.filter(Boolean).join(" and ");
  return [h("strong", {}, counted(files.length, "file")), lost && h("strong", "error", `It ${lost}.`)];
}

export class ChangesView {
  /** @type {Map<string, HTMLInputElement>} The boxes of the files that are on the page. */
  boxes = new Map();
  /** @type {Set<string>} */
  leftOut = new Set();
  isFrozen = false;

  /**
   * @param {Changes} changes With `groups`, the reader may choose among the files, a group at a time.
   * @param {() => void} [onChoice]
   */
  constructor({ folder, files, diff: text, groups }, onChoice) {
    this.folder = folder.replace(/\/?$/, "/");
    this.files = files;
    this.groups = groups && groups.length > 1 ? groups : null;
    this.onChoice = onChoice;
    const list = listInParts(h("ul", "files"), files, PART_FILES, "file", (file) => this.row(file));
    const where = h("span", "muted", "in ", h("code", {}, folder));
    this.element = h("div", "changes", h("p", "totals", totals(files), where), list, diff(text));
  }

  /** @param {string} path */
  nameOf(path) {
    return path.startsWith(this.folder) ? path.slice(this.folder.length) : path;
  }

  /** @param {ChangedFile} file */
  row({ path, kind, from, is_folder, size, is_text, added, removed, replaced }) {
    const name = this.nameOf(path);
    const box = this.groups && h("input", { type: "checkbox", ariaLabel: `Apply ${name}`, disabled: this.isFrozen });
    if (box) {
      box.checked = !this.leftOut.has(path);
      box.onchange = () => this.choose(path, box.checked);
      this.boxes.set(path, box);
    }
    const lines = [h("span", "plus", `+${number(added)}`), " ", h("span", "minus", `−${number(removed)}`)];
    const amount = is_folder ? "empty folder" : is_text ? lines : counted(size, "byte");
    const label = h("code", {}, from ? `${this.nameOf(from)} → ${name}` : name);
    return h("li", {}, box, badge(replaced ? "replaced" : kind), label, h("span", "amount", amount));
  }

  /**
   * Files that depend on each other, such as a copy and the deletion of its source, go together.
   * @param {string} path
   * @param {boolean} isChosen
   */
  choose(path, isChosen) {
    for (const member of this.groups?.find((group) => group.includes(path)) ?? [path]) {
      this.leftOut[isChosen ? "delete" : "add"](member);
      const box = this.boxes.get(member);
      if (box) box.checked = isChosen;
    }
    this.onChoice?.();
  }

  /** The files that a yes is for, or null if it is for all. */
  get chosen() {
    return this.leftOut.size ? this.files.map(({ path }) => path).filter((path) => !this.leftOut.has(path)) : null;
  }

  freeze() {
    this.isFrozen = true;
    for (const box of this.boxes.values()) box.disabled = true;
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
