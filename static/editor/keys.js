// Which key runs which command. All of them work with the caret in the text.

import { create, element } from "./dom.js";

/** @type {{ key: string, command: string, does: string, needsHelp?: boolean }[]} */
const KEYS = [
  { key: "Esc", command: "play", does: "play or pause" },
  { key: "F1", command: "back", does: "back 2 s" },
  { key: "F2", command: "forward", does: "forward 2 s" },
  { key: "F3", command: "slower", does: "slower" },
  { key: "F4", command: "faster", does: "faster" },
  { key: "Ctrl+Enter", command: "submit", does: "submit" },
  { key: "Alt+N", command: "nextHighlight", does: "next highlight, with suggestions", needsHelp: true },
  { key: "Alt+P", command: "previousHighlight", does: "previous highlight", needsHelp: true },
  { key: "Alt+G", command: "makeGap", does: "swap the word for “?”", needsHelp: true },
  { key: "Alt+Q", command: "makePunctuation", does: "make “?” a question mark" },
  { key: "Alt+U", command: "markUnclear", does: "mark speech as unclear" },
];

/**
 * A key as `KEYS` writes it. With Alt, a Mac types other letters, so those go by their place.
 * @param {KeyboardEvent} event
 * @returns {string}
 */
export function keyName({ key, code, altKey, ctrlKey, metaKey, shiftKey }) {
  const byPlace = altKey && !/^[a-z]$/i.test(key) ? code.replace(/^(Key|Digit)/, "") : key;
  const name = key === "Escape" ? "Esc" : byPlace.length === 1 ? byPlace.toUpperCase() : byPlace;
  return `${ctrlKey || metaKey ? "Ctrl+" : ""}${altKey ? "Alt+" : ""}${shiftKey ? "Shift+" : ""}${name}`;
}

/**
 * @param {string} name
 * @returns {string | undefined}
 */
export function commandFor(name) {
  return KEYS.find(({ key }) => key === name)?.command;
}

/** @param {boolean} isHelped */
export function listKeys(isHelped) {
  const rows = KEYS.filter(({ needsHelp }) => isHelped || !needsHelp).map(({ key, does }) =>
    create("div", "", create("dt", "", create("kbd", "", key)), create("dd", "", does)),
  );
  element("keys", HTMLElement).replaceChildren(...rows);
  element("legend", HTMLElement).hidden = !isHelped;
}
