// What the annotator has settled in the text. It is read off the edit log, so it survives a reload.

/** @import { Action, Span } from "./types.js" */
import { follow, isLetter, toPoints } from "./text.js";

export class Marks {
  /** Places that get no highlight until their words change. */
  dismissed = /** @type {Span[]} */ ([]);
  /** Whole words that the annotator typed, picked or accepted. An empty span is a deleted word. */
  confirmed = /** @type {Span[]} */ ([]);
  /** The words of the latest correction. */
  corrected = /** @type {Span | null} */ (null);
  /** @type {string[]} */
  #points = [];

  /** @param {Action} action */
  apply(action) {
    if (action.type === "dismiss" || action.type === "confirm") this.dismissed.push({ start: action.start, end: action.end });
    if (action.type === "confirm") this.confirmed.push({ start: action.start, end: action.end });
    if (action.type !== "edit") return;
    const points = this.#points;
    const removed = points.splice(action.start, action.end - action.start, ...action.text);
    this.dismissed = follow(this.dismissed, action);
    const shift = toPoints(action.text) - removed.length;
    let [start, end] = [action.start, action.end + shift];
    const touched = this.confirmed.filter((span) => span.start <= action.end && action.start <= span.end);
    const isCorrection = action.source !== "draft" && action.source !== "redecoded";
    this.confirmed = follow(isCorrection ? this.confirmed.filter((span) => !touched.includes(span)) : this.confirmed, action);
    this.corrected = null;
    if (!isCorrection) return;
    if (isLetter(removed[0]) || (start < end && isLetter(points[start]))) while (isLetter(points[start - 1])) start--;
    if (isLetter(removed.at(-1)) || (start < end && isLetter(points[end - 1]))) while (isLetter(points[end])) end++;
    for (const span of touched) [start, end] = [Math.min(start, span.start), Math.max(end, span.end + shift)];
    this.corrected = { start, end };
    this.confirmed.push(this.corrected);
  }

  /** @param {Span} span */
  isDismissed({ start, end }) {
    return this.dismissed.some((span) => span.start <= start && end <= span.end);
  }
}
