// Browsers count UTF-16 units. Everything else in the editor counts code points, as the server does.

/** @import { Edit, LogEvent, Span } from "./types.js" */

/**
 * @param {string} text
 * @param {number} [units]
 * @returns {number}
 */
export function toPoints(text, units = text.length) {
  return [...text.slice(0, units)].length;
}

/**
 * @param {string} text
 * @param {number} points
 * @returns {number}
 */
export function toUnits(text, points) {
  return [...text].slice(0, points).join("").length;
}

/**
 * The edit that turned `before` into `after`. The carets settle where it lies if letters repeat.
 * @param {string} before
 * @param {string} after
 * @param {number} startsBy the edit starts here or earlier
 * @param {number} caret where it ends in `after`, or earlier
 * @returns {Edit}
 */
export function difference(before, after, startsBy, caret) {
  const [old, now] = [[...before], [...after]];
  let tail = 0;
  const longestTail = Math.min(old.length, now.length - caret);
  while (tail < longestTail && old[old.length - 1 - tail] === now[now.length - 1 - tail]) tail++;
  let head = 0;
  const longestHead = Math.min(startsBy, old.length - tail, now.length - tail);
  while (head < longestHead && old[head] === now[head]) head++;
  return { start: head, end: old.length - tail, text: now.slice(head, now.length - tail).join("") };
}

/**
 * @param {LogEvent[]} events
 * @returns {string}
 */
export function replay(events) {
  /** @type {string[]} */
  const points = [];
  for (const event of events) {
    if (event.type === "edit") points.splice(event.start, event.end - event.start, ...event.text);
  }
  return points.join("");
}

/**
 * The word that holds `caret` or touches it.
 * @param {string} text
 * @param {number} caret
 * @returns {{ start: number, end: number } | undefined}
 */
export function wordAt(text, caret) {
  const units = toUnits(text, caret);
  for (const { 0: word, index } of text.matchAll(/[\p{L}\p{M}\p{N}]+(?:['’][\p{L}\p{M}]+)*/gu)) {
    if (index <= units && units <= index + word.length) {
      return { start: toPoints(text, index), end: toPoints(text, index + word.length) };
    }
  }
  return undefined;
}

/**
 * @param {string | undefined} text
 * @returns {boolean} whether it starts with part of a word
 */
export function isLetter(text) {
  return /^[\p{L}\p{M}\p{N}'’]/u.test(text ?? "");
}

/**
 * Moves spans with their words, and drops those whose word was edited.
 * @template {Span} T
 * @param {T[]} spans
 * @param {Edit} edit
 * @returns {T[]}
 */
export function follow(spans, { start, end, text }) {
  const shift = toPoints(text) - (end - start);
  const before = spans.filter((span) => span.end < start || (span.end === start && !isLetter(text)));
  const after = spans.filter((span) => span.start >= end && !before.includes(span));
  return [...before, ...after.map((span) => ({ ...span, start: span.start + shift, end: span.end + shift }))];
}
