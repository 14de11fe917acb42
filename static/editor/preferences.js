// One person's settings. The server keeps them, so they follow the person from machine to machine.

import { failure, request } from "./api.js";
import { element, say } from "./dom.js";

const DEFAULTS = {
  /** By command, where it differs from the usual key. An empty one is unbound. */
  keys: /** @type {Record<string, string>} */ ({}),
  expansions: "",
  speed: 1,
  gain: 1,
  /** After a pause, play goes on from this much earlier, so that no word is cut. */
  rewind: 0.7,
  autoplay: true,
  hasSeenTour: false,
};

/** @type {typeof DEFAULTS} */
export const preferences = { ...DEFAULTS, ...JSON.parse(element("editor", HTMLElement).dataset.preferences ?? "{}") };

/** Saves go one at a time, so that an older one cannot land last. */
let saving = Promise.resolve();

/** @param {Partial<typeof DEFAULTS>} changed */
export function prefer(changed) {
  Object.assign(preferences, changed);
  const save = () => request("/preferences", changed, { outlivePage: true });
  saving = saving.then(save).catch((error) => say("message", `That setting holds for this page only. ${failure(error).message}`, true));
}

/**
 * What an abbreviation stands for. Typing it with a capital gives the expansion one too.
 * @param {string} word
 * @returns {string | undefined}
 */
export function expansionOf(word) {
  const pairs = preferences.expansions.split("\n").map((line) => line.match(/^\s*(\S+?)\s*[=\t]\s*(.*\S)/) ?? []);
  const exact = pairs.find(([, short]) => short === word)?.[2];
  const lower = pairs.find(([, short]) => short === word[0].toLowerCase() + word.slice(1))?.[2];
  return exact ?? lower?.replace(/^./u, (first) => first.toUpperCase());
}
