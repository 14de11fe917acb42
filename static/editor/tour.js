// A short tour for first use. It stands beside the work and never takes the caret.

import { element, say } from "./dom.js";
import { keyFor } from "./keys.js";
import { prefer } from "./preferences.js";

/** @type {[place: string, title: string, text: () => string][]} */
const STEPS = [
  ["player", "Listen without leaving the text", () => `${keyFor("play")} plays and pauses, and ${keyFor("back")} goes back. ${keyFor("playWord")} plays the word at the caret, as does a double click.`],
  ["writing", "Type what you hear", () => `Where the project gives help, doubtful words are highlighted. ${keyFor("nextHighlight")} goes to one and says why; Enter takes a suggestion, and ${keyFor("dismiss")} dismisses it. The help can be wrong: trust your ears.`],
  ["writing", "Leave a gap for what you cannot make out", () => `${keyFor("makeGap")} puts a gap at the caret and offers words for it. If none is right, type your own, or mark it unclear with ${keyFor("markUnclear")}.`],
  ["side", "Submit, and the next clip plays", () => `${keyFor("submit")} submits; your text is saved as you type, and ${keyFor("reopen")} brings the last clip back. ${keyFor("help")} lists every key and lets you change them.`],
];

/** @type {number | null} */
let step = null;

/** @param {number | null} next */
function go(next) {
  step = next !== null && next < STEPS.length ? next : null;
  document.querySelector(".toured")?.classList.remove("toured");
  element("tour", HTMLElement).hidden = step === null;
  if (step === null) return prefer({ hasSeenTour: true });
  const [place, title, text] = STEPS[step];
  element(place, HTMLElement).classList.add("toured");
  say("tour-title", `${step + 1} of ${STEPS.length}: ${title}`);
  say("tour-text", text());
  say("tour-next", `${step + 1 < STEPS.length ? "Next" : "Done"} (${keyFor("tour")})`);
}

export const startTour = () => go(0);
export const advanceTour = () => go(step === null ? 0 : step + 1);
export const endTour = () => go(null);
