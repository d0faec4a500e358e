// The records that match the filters, over time. Pointing at a bar reads it out, and choosing one shows its records.

import { api, withQuery } from "./api.js";
import { clock, fill, h, href, keepFresh, number } from "./dom.js";

/**
 * @typedef {{ records: number, calls: number, denied: number, pending: number }} Counts
 * @typedef {{ since_ms: number, start_ms: number, bar_ms: number, bars: Counts[], complete: boolean }} Activity
 */

const RANGES = { hour: "Hour", day: "Day", week: "Week", month: "Month" };
const REFRESH_MS = 10_000;

/**
 * The least even, round number that `most` does not pass, so that half of it is round too.
 * @param {number} most
 */
function ceiling(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return [1, 2, 4, 6, 8, 10].map((step) => step * unit).find((top) => top >= most && top % 2 === 0) ?? most;
}

/**
 * @param {Counts[]} bars
 * @param {string} when
 */
function totals(bars, when) {
  /** @type {(kind: keyof Counts) => number} */
  const sum = (kind) => bars.reduce((total, bar) => total + bar[kind], 0);
  /** @type {(kind: string, count: number, label: string) => HTMLElement} */
  const total = (kind, count, label) => h("span", `total ${kind}`, h("strong", {}, number(count)), ` ${label} `);
  const others = sum("records") - sum("calls") - sum("pending");
  return [
    total("all", sum("records"), `${sum("records") === 1 ? "record" : "records"} ${when}`),
    total("calls", sum("calls") - sum("denied"), "finished"),
    total("refused", sum("denied"), "denied"),
    total("waited", sum("pending"), "pending"),
    total("others", others, "answers and others"),
  ];
}

/**
 * @param {Counts} counts
 * @param {number} top
 */
function bar({ records, calls, denied, pending }, top) {
  /** @type {(kind: string, count: number) => HTMLElement | false} */
  const piece = (kind, count) => {
    const element = h("span", kind);
    element.style.height = `${(100 * count) / top}%`;
    return count > 0 && element;
  };
  const above = [piece("others", records - calls - pending), piece("waited", pending)];
  return h("span", "bar", above, piece("calls", calls - denied), piece("refused", denied));
}

export class Plot {
  /** @type {Activity} */
  activity = { since_ms: 0, start_ms: 0, bar_ms: 0, bars: [], complete: false };
  /** The bar that is read out, or -1 for all of them. */
  chosen = -1;
  listed = { from: -Infinity, to: Infinity };
  readout = h("p", { className: "readout", role: "status" }, "Loading…");
  bars = h("div", {
    className: "bars",
    tabIndex: 0,
    role: "group",
    ariaLabel: "Records over time; use the arrow keys and Enter",
  });
  scale = h("div", "scale");
  axis = h("div", "axis");
  choices = h("div", { className: "choices", role: "group", ariaLabel: "Range" });
  element = h(
    "section",
    "card plot",
    h("header", {}, this.readout, this.choices),
    h("div", "chart", this.scale, this.bars, this.axis),
  );

  /** @param {Record<string, string>} view The filters and the range, as the address has them. */
  constructor(view) {
    this.view = view;
    this.range = view.range ?? "day";
    for (const [range, label] of Object.entries(RANGES)) {
      const onclick = () => (location.hash = href("audit", { ...view, range }));
      this.choices.append(h("button", { onclick, ariaPressed: String(range === this.range) }, label));
    }
    this.bars.onpointermove = this.bars.onpointerdown = ({ clientX }) => {
      const { left, width } = this.bars.getBoundingClientRect();
      this.choose(Math.floor(((clientX - left) / width) * this.activity.bars.length));
    };
    this.bars.onpointerleave = this.bars.onblur = () => this.choose(-1);
    this.bars.onpointerup = ({ button }) => button === 0 && this.open();
    this.bars.onkeydown = ({ key }) => {
      const count = this.activity.bars.length;
      if (key === "ArrowLeft") this.choose((this.chosen > 0 ? this.chosen : count) - 1);
      if (key === "ArrowRight") this.choose((this.chosen + 1) % count);
      if (key === "Enter") this.open();
    };
  }

  /** @param {number} index */
  startOf(index) {
    return Math.max(this.activity.since_ms, this.activity.start_ms + index * this.activity.bar_ms);
  }

  open() {
    const [since = "", until = ""] = [0, 1].map((after) => new Date(this.startOf(this.chosen + after)).toISOString());
    if (this.activity.bars[this.chosen]) location.hash = href("audit", { ...this.view, since, until });
  }

  /** @param {number} index */
  choose(index) {
    const { bars, complete } = this.activity;
    this.chosen = index;
    for (const [at, element] of [...this.bars.children].entries()) {
      element.classList.toggle("chosen", at === index);
      element.classList.toggle("unlisted", !this.isListed(at));
    }
    const bar = bars[index];
    const span = [index, index + 1].map((at) => clock(this.startOf(at), "short")).join(" to ");
    const when = bar ? `from ${span}` : `in the last ${this.range}`;
    fill(this.readout, totals(bar ? [bar] : bars, complete ? when : "so far; still counting…"));
  }

  /**
   * Fades the bars whose records are not in the list.
   * @param {string | null} since
   * @param {string | null} until
   */
  markListed(since, until) {
    this.listed = { from: since ? Date.parse(since) : -Infinity, to: until ? Date.parse(until) : Infinity };
    if (this.activity.bars.length) this.choose(this.chosen);
  }

  /** @param {number} index */
  isListed(index) {
    return this.startOf(index + 1) > this.listed.from && this.startOf(index) < this.listed.to;
  }

  /** @param {Activity} activity */
  draw(activity) {
    this.activity = activity;
    const top = ceiling(Math.max(...activity.bars.map(({ records }) => records)));
    fill(
      this.bars,
      activity.bars.map((counts) => bar(counts, top)),
    );
    fill(
      this.scale,
      [top, top / 2, 0].map((count) => h("span", {}, number(count))),
    );
    fill(
      this.axis,
      [0, 0.5, 1].map((part) => h("span", {}, clock(this.startOf(part * activity.bars.length), "short"))),
    );
    this.choose(this.chosen);
  }

  /** It keeps its whole range when the list is of one stretch of time, to show where that lies. */
  keepDrawn() {
    const query = Object.fromEntries(Object.entries(this.view).filter(([name]) => !["since", "until"].includes(name)));
    return keepFresh(this.element, this.readout, REFRESH_MS, async () => {
      this.draw(await api(withQuery("activity", query)));
      return !this.activity.complete;
    });
  }
}
