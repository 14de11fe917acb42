// Which key runs which command. All of them work with the caret in the text, and all can be rebound.

import { prefer, preferences } from "./preferences.js";

/** @typedef {{ command: string, key: string, does: string, group: string }} Binding */

/** @type {Record<string, [command: string, key: string, does: string][]>} */
const GROUPS = {
  Listen: [
    ["play", "Esc", "play or pause"],
    ["playHeld", "F8", "play while held, as with a pedal"],
    ["restart", "Alt+0", "play from the start"],
    ["back", "F1", "back 2 s"],
    ["forward", "F2", "forward 2 s"],
    ["nudgeBack", "Alt+,", "back 0.1 s"],
    ["nudgeForward", "Alt+.", "forward 0.1 s"],
    ["playWord", "Alt+W", "play the word or selection"],
    ["replay", "Alt+R", "replay the highlight"],
    ["loop", "Alt+L", "loop the selection or the last 3 s"],
    ["slower", "F3", "slower"],
    ["faster", "F4", "faster"],
    ["softer", "Alt+ArrowDown", "softer"],
    ["louder", "Alt+ArrowUp", "louder"],
    ["zoomOut", "Alt+-", "zoom out"],
    ["zoomIn", "Alt+=", "zoom in"],
    ["channel", "Alt+C", "hear another channel"],
  ],
  Write: [
    ["nextHighlight", "Alt+N", "next highlight"],
    ["previousHighlight", "Alt+P", "previous highlight"],
    ["explain", "Alt+Y", "why, and suggestions"],
    ["take", "Alt+Enter", "take the fix"],
    ["dismiss", "Alt+D", "dismiss the highlight"],
    ["makeGap", "Alt+G", "swap the word for a gap"],
    ["makePunctuation", "Alt+Q", "make the gap punctuation"],
    ["markUnclear", "Alt+U", "mark speech as unclear"],
    ["replace", "Alt+F", "find and replace"],
    ...Array.from({ length: 9 }, (_, n) => /** @type {[string, string, string]} */ ([`tag${n}`, `Alt+Shift+${n + 1}`, `tag ${n + 1}`])),
  ],
  Clip: [
    ["submit", "Ctrl+Enter", "submit"],
    ["skip", "Alt+S", "skip"],
    ["report", "Alt+B", "report a bad clip"],
    ["comment", "Alt+M", "leave a comment"],
    ["reopen", "Alt+O", "reopen the last submission"],
    ["help", "Alt+H", "keys and settings"],
    ["tour", "Alt+T", "next step of the tour"],
  ],
  "Long recordings": [
    ["context", "Alt+X", "hear what is around the segment"],
    ["speaker", "Alt+V", "set the speaker"],
    ["overlap", "Alt+Shift+V", "add an overlapping speaker"],
    ["split", "Alt+K", "split at the playhead and caret"],
    ["moveStart", "Alt+[", "start at the playhead"],
    ["moveEnd", "Alt+]", "end at the playhead"],
    ["mergeNext", "Alt+J", "merge with the next"],
  ],
};

/** @type {Record<string, string>} */
const PLACES = { Minus: "-", Equal: "=", Comma: ",", Period: ".", BracketLeft: "[", BracketRight: "]", Space: "Space" };
/** Keys that typing needs, or that pick a candidate. */
const TAKEN = /^(Shift\+)?(.|Space|Enter|Tab|Backspace|Delete|Home|End|Dead|Arrow\w+)$|^Ctrl\+(Shift\+)?([ACVXYZ]|Arrow\w+|Backspace|Delete|Home|End)$|^Alt\+[1-9]$/u;

/** @returns {Binding[]} */
export function bindings() {
  return Object.entries(GROUPS).flatMap(([group, rows]) =>
    rows.map(([command, key, does]) => ({ command, key: preferences.keys[command] ?? key, does, group })),
  );
}

/**
 * A key as the bindings write it. With Alt, a Mac types other letters, so those go by their place.
 * @param {KeyboardEvent} event
 * @returns {string}
 */
export function keyName({ key, code, altKey, ctrlKey, metaKey, shiftKey }) {
  const goesByPlace = (altKey && !/^[a-z]$/i.test(key)) || /^(Space|Numpad)/.test(code);
  const place = goesByPlace && code !== "NumpadEnter" ? (PLACES[code] ?? code.replace(/^(Key|Digit)/, "")) : key;
  const name = key === "Escape" ? "Esc" : place.length === 1 ? place.toUpperCase() : place;
  return `${ctrlKey || metaKey ? "Ctrl+" : ""}${altKey ? "Alt+" : ""}${shiftKey ? "Shift+" : ""}${name}`;
}

/**
 * @param {string} name
 * @returns {string | undefined}
 */
export function commandFor(name) {
  return bindings().find(({ key }) => key === name)?.command;
}

/**
 * A command's key, as people read it.
 * @param {string} wanted
 * @returns {string}
 */
export function keyFor(wanted) {
  const key = bindings().find(({ command }) => command === wanted)?.key;
  return key ? key.replace("ArrowUp", "↑").replace("ArrowDown", "↓").replace("ArrowLeft", "←").replace("ArrowRight", "→") : "no key";
}

/**
 * Any other command that had the key loses it.
 * @param {string} command
 * @param {string} name empty to unbind
 * @returns {boolean} false if typing needs that key
 */
export function bind(command, name) {
  if (TAKEN.test(name)) return false;
  const loser = name && commandFor(name);
  prefer({ keys: { ...preferences.keys, ...(loser ? { [loser]: "" } : {}), [command]: name } });
  return true;
}
