// What explains the editor: the keys and tags beside it, and the overlay in which settings change.

/** @import { Style } from "./types.js" */
import { ask } from "./dialogs.js";
import { create, element, say } from "./dom.js";
import { bind, bindings, commandFor, keyFor, keyName } from "./keys.js";
import { prefer, preferences } from "./preferences.js";
import { startTour } from "./tour.js";

const ALWAYS = ["play", "back", "playWord", "loop", "markUnclear", "submit", "help"];
const WITH_HELP = ["nextHighlight", "replay", "take", "dismiss", "makeGap"];
const HOW_TO_REBIND = "Choose a key to change it. A foot pedal that sends keys is set the same way. Ctrl+Z undoes, fills too.";

export class Guide {
  /** @type {Style | null} */
  #style = null;
  #isHelped = false;
  /** The command whose new key is awaited. */
  #rebinding = /** @type {string | null} */ (null);

  constructor() {
    const dialog = element("help-dialog", HTMLDialogElement);
    dialog.addEventListener("keydown", (event) => this.#capture(event));
    const [expansions, rewind, autoplay] = this.#fields;
    expansions.addEventListener("change", () => prefer({ expansions: expansions.value }));
    rewind.addEventListener("change", () => rewind.reportValidity() && prefer({ rewind: Number(rewind.value) }));
    autoplay.addEventListener("change", () => prefer({ autoplay: autoplay.checked }));
    element("reset-keys", HTMLElement).addEventListener("click", () => {
      prefer({ keys: {} });
      this.#listAll(HOW_TO_REBIND);
    });
  }

  /** @returns {[HTMLTextAreaElement, HTMLInputElement, HTMLInputElement]} */
  get #fields() {
    return [element("expansions", HTMLTextAreaElement), element("rewind", HTMLInputElement), element("autoplay", HTMLInputElement)];
  }

  /**
   * @param {Style} style
   * @param {boolean} isHelped
   */
  show(style, isHelped) {
    [this.#style, this.#isHelped] = [style, isHelped];
    const row = (/** @type {string} */ key, /** @type {(string | Node)[]} */ ...does) =>
      create("div", "", create("dt", "", key ? create("kbd", "", key) : ""), create("dd", "", ...does));
    const shown = bindings().filter(({ command }) => ALWAYS.includes(command) || (isHelped && WITH_HELP.includes(command)));
    element("keys", HTMLElement).replaceChildren(...shown.map(({ command, does }) => row(keyFor(command), does)));
    const tags = style.tags.map(({ text, meaning }, n) => row(n < 9 ? keyFor(`tag${n}`) : "", create("b", "", text), ` ${meaning}`));
    element("tags", HTMLElement).replaceChildren(...tags);
    element("tag-section", HTMLElement).hidden = tags.length === 0;
    element("legend", HTMLElement).hidden = !isHelped;
    for (const button of document.querySelectorAll("button")) {
      const binding = bindings().find(({ command }) => command === button.dataset.command);
      if (binding) button.title = `${binding.does} (${keyFor(binding.command)})`;
    }
  }

  async open() {
    const [expansions, rewind, autoplay] = this.#fields;
    [expansions.value, rewind.value, autoplay.checked] = [preferences.expansions, String(preferences.rewind), preferences.autoplay];
    this.#listAll(HOW_TO_REBIND);
    if ((await ask("help-dialog")) === "tour") startTour();
    if (this.#style) this.show(this.#style, this.#isHelped);
  }

  /** @param {string} advice */
  #listAll(advice) {
    this.#rebinding = null;
    say("rebinding", advice);
    const tags = this.#style?.tags ?? [];
    const all = bindings().flatMap((binding) => {
      const tag = binding.command.match(/^tag(\d)$/)?.[1];
      return tag === undefined ? [binding] : tags[Number(tag)] ? [{ ...binding, does: tags[Number(tag)].text }] : [];
    });
    const row = (/** @type {{ command: string, does: string }} */ { command, does }) => {
      const button = create("button", "key", keyFor(command));
      Object.assign(button, { id: `key-${command}`, type: "button", ariaLabel: `${does}: ${keyFor(command)}` });
      button.addEventListener("blur", () => {
        if (this.#rebinding === command) [this.#rebinding, button.textContent] = [null, keyFor(command)];
      });
      button.addEventListener("click", () => {
        [this.#rebinding, button.textContent] = [command, "Press a key…"];
        say("rebinding", `Press the key or pedal for “${does}”. Backspace leaves it with none, and Tab as it was.`);
      });
      return create("div", "", create("dt", "", button), create("dd", "", does));
    };
    const section = (/** @type {string} */ name) =>
      create("section", "", create("h3", "", name), create("dl", "keys", ...all.filter(({ group }) => group === name).map(row)));
    element("all-keys", HTMLElement).replaceChildren(...[...new Set(all.map(({ group }) => group))].map(section));
  }

  /** @param {KeyboardEvent} event */
  #capture(event) {
    const command = this.#rebinding;
    if (!command || ["Tab", "Control", "Alt", "Shift", "Meta", "AltGraph"].includes(event.key)) return;
    event.preventDefault();
    const name = event.key === "Backspace" ? "" : keyName(event);
    const loser = bindings().find((other) => name && other.command === commandFor(name) && other.command !== command);
    if (!bind(command, name)) return say("rebinding", `${name} is needed for typing. Press another, such as one with Alt.`, true);
    this.#listAll(loser ? `“${loser.does}” had that key, and now has none.` : HOW_TO_REBIND);
    element(`key-${command}`, HTMLElement).focus();
  }
}
