// Calls and denials over time. Pointing at a bar reads it out, and choosing one shows its records.

import { api } from "./api.js";
import { clock, fill, h, href, number, sentence } from "./dom.js";

/**
 * @typedef {{ calls: number, denied: number }} Counts
 * @typedef {{ start_ms: number, bar_ms: number, bars: Counts[], complete: boolean }} Activity
 */

const RANGES = { hour: "Hour", day: "Day", week: "Week", month: "Month" };
const REFRESH_MS = 10_000;

/** Kept from one view of the audit to the next. */
let range = "day";

/**
 * The least even, round number that `most` does not pass, so that half of it is round too.
 * @param {number} most
 */
function ceiling(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return [1, 2, 4, 6, 8, 10].map((step) => step * unit).find((top) => top >= most && top % 2 === 0) ?? most;
}

/**
 * @param {Counts} counts
 * @param {string} when
 */
function totals({ calls, denied }, when) {
  /** @type {(kind: string, count: number, label: string) => HTMLElement} */
  const total = (kind, count, label) => h("span", `total ${kind}`, h("strong", {}, number(count)), ` ${label} `);
  return [
    total("calls", calls, calls === 1 ? "call" : "calls"),
    total("refused", denied, "denied"),
    h("span", "muted", when),
  ];
}

/**
 * @param {Counts} counts
 * @param {number} top
 */
function bar({ calls, denied }, top) {
  /** @type {(kind: string, count: number) => HTMLElement | false} */
  const piece = (kind, count) => {
    const element = h("span", kind);
    element.style.height = `${(100 * count) / top}%`;
    return count > 0 && element;
  };
  return h("span", "bar", piece("calls", calls - denied), piece("refused", denied));
}

class Plot {
  /** @type {Activity} */
  activity = { start_ms: 0, bar_ms: 0, bars: [], complete: false };
  /** The bar that is read out, or -1 for all of them. */
  chosen = -1;
  /** Counts loads, so that one for a range that was left stops. */
  turn = 0;
  readout = h("p", { className: "readout", role: "status" }, "Loading…");
  bars = h("div", {
    className: "bars",
    tabIndex: 0,
    role: "group",
    ariaLabel: "Calls over time; use the arrow keys and Enter",
  });
  scale = h("div", "scale");
  axis = h("div", "axis");
  buttons = Object.entries(RANGES).map(([value, label]) =>
    h("button", { value, onclick: () => void this.load(value) }, label),
  );
  element = h(
    "section",
    "card plot",
    h("header", {}, this.readout, h("div", { className: "choices", role: "group", ariaLabel: "Range" }, this.buttons)),
    h("div", "chart", this.scale, this.bars, this.axis),
  );

  constructor() {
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
    return this.activity.start_ms + index * this.activity.bar_ms;
  }

  open() {
    const [since = "", until = ""] = [0, 1].map((after) => new Date(this.startOf(this.chosen + after)).toISOString());
    if (this.activity.bars[this.chosen]) location.hash = href("audit", { since, until });
  }

  /** @param {number} index */
  choose(index) {
    const { bars, complete } = this.activity;
    this.chosen = index;
    [...this.bars.children].forEach((bar, at) => bar.classList.toggle("chosen", at === index));
    const all = bars.reduce((sum, bar) => ({ calls: sum.calls + bar.calls, denied: sum.denied + bar.denied }), {
      calls: 0,
      denied: 0,
    });
    const span = [index, index + 1].map((at) => clock(this.startOf(at), "short")).join(" to ");
    fill(
      this.readout,
      totals(bars[index] ?? all, complete ? (bars[index] ? span : `in the last ${range}`) : "so far; still counting…"),
    );
  }

  /** @param {Activity} activity */
  draw(activity) {
    this.activity = activity;
    const top = ceiling(Math.max(...activity.bars.map(({ calls }) => calls)));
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

  /** @param {string} wanted */
  async load(wanted) {
    const turn = ++this.turn;
    range = wanted;
    for (const button of this.buttons) button.ariaPressed = String(button.value === range);
    do {
      let wait = REFRESH_MS;
      try {
        /** @type {Activity} */
        const activity = await api(`activity?range=${wanted}`);
        if (turn === this.turn) this.draw(activity);
        if (!activity.complete) wait = 0;
      } catch (error) {
        fill(this.readout, h("span", "error", sentence(error)));
      }
      await new Promise((resolve) => setTimeout(resolve, wait));
    } while (turn === this.turn && this.element.isConnected);
  }
}

export function plot() {
  const plot = new Plot();
  void plot.load(range);
  return plot.element;
}
