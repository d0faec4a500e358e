// What has become of a request, in words.

import { clock } from "./dom.js";

/**
 * @typedef {{
 *   id: string, state: "pending" | "approved" | "denied" | "spent" | "expired", approved_by: string[], denial: string | null,
 *   expires: string, cannot_approve: string | null, is_covered: boolean, is_staged: boolean,
 *   outcome: { status: string, result?: string } | null,
 * }} Standing
 * @typedef {{ tone: "plain" | "waits" | "good" | "bad", text: string }} Verdict
 */

const MAX_RESULT_CHARS = 200;

/** @param {Standing} standing */
export const isSettled = ({ state, outcome }) => state === "denied" || state === "expired" || outcome !== null;

/**
 * Only a call that ran and succeeded is good.
 * @param {Standing} standing
 * @returns {Verdict}
 */
export function verdict({ state, approved_by, denial, expires, is_covered, is_staged, outcome }) {
  const people = approved_by.join(" and ");
  const approved = `Approved by ${people}`;
  if (state === "denied") {
    return { tone: "bad", text: people ? `The yes of ${people} was taken back: ${denial}` : `Denied: ${denial}` };
  }
  if (state === "expired") {
    return { tone: "plain", text: people ? `${approved}, but it expired and never ran.` : "It expired unanswered." };
  }
  if (state === "spent") {
    if (is_staged) {
      if (outcome?.status === "ok") return { tone: "good", text: `${approved}. What was chosen is applied.` };
      return { tone: outcome ? "bad" : "waits", text: `${approved}, but nothing has been applied.` };
    }
    if (!outcome) return { tone: "waits", text: `${approved}. It has started, and has no outcome yet.` };
    if (outcome.status === "ok") return { tone: "good", text: `${approved}. It ran, and succeeded.` };
    const result = outcome.result?.slice(0, MAX_RESULT_CHARS).toWellFormed();
    return { tone: "bad", text: `${approved}, but it did not succeed. ${result ?? outcome.status}` };
  }
  if (!is_covered) {
    const changed = "the tool, its grants or its rules have changed, so it will not run on this request.";
    return { tone: "bad", text: people ? `${approved}, but ${changed}` : `Since it was asked, ${changed}` };
  }
  if (state === "pending") return { tone: "plain", text: people && `${people} approved. It still waits for others.` };
  return {
    tone: "waits",
    text: `${approved}. It has not run: the agent has until ${clock(expires, "short")} to resume it.`,
  };
}
