// The list of candidates under a gap or a highlight. The caret never leaves the text.

import { create, element } from "./dom.js";

/**
 * @typedef {object} Choice
 * @property {string} title
 * @property {string} keys a line on what else can be done
 * @property {string[]} candidates
 * @property {string} nothing how the empty candidate reads
 * @property {(candidate: string) => void} take
 */

export class Popup {
  /** @type {Choice | null} */
  #choice = null;
  #selected = 0;
  #frame = element("popup", HTMLElement);
  #list = element("options", HTMLElement);
  #box = element("text", HTMLElement);

  constructor() {
    this.#frame.addEventListener("mousedown", (event) => event.preventDefault());
  }

  get isOpen() {
    return this.#choice !== null;
  }

  /**
   * @param {Choice} choice
   * @param {{ left: number, top: number }} place
   */
  open(choice, { left, top }) {
    this.#choice = choice;
    element("popup-title", HTMLElement).textContent = choice.title;
    element("popup-keys", HTMLElement).textContent = choice.keys;
    const option = (/** @type {string} */ candidate, /** @type {number} */ n) => {
      const item = create("li", candidate ? "" : "nothing", create("bdi", "", candidate || choice.nothing));
      item.id = `option-${n}`;
      item.role = "option";
      item.addEventListener("click", () => this.take(n));
      return item;
    };
    this.#list.replaceChildren(...choice.candidates.map(option));
    this.#frame.hidden = false;
    const room = this.#box.offsetWidth - this.#frame.offsetWidth;
    this.#frame.style.left = `${Math.max(0, Math.min(left - 12, room))}px`;
    this.#frame.style.top = `${top + 6}px`;
    this.#selected = 0;
    this.move(0);
    this.#frame.scrollIntoView({ block: "nearest" });
  }

  close() {
    this.#choice = null;
    this.#frame.hidden = true;
    this.#list.replaceChildren();
    this.#box.removeAttribute("aria-activedescendant");
  }

  /** @param {number} step */
  move(step) {
    const options = [...this.#list.children];
    this.#list.hidden = options.length === 0;
    if (options.length === 0) return;
    this.#selected = (this.#selected + step + options.length) % options.length;
    options.forEach((option, n) => (option.ariaSelected = String(n === this.#selected)));
    this.#box.setAttribute("aria-activedescendant", `option-${this.#selected}`);
  }

  /** @param {number} [index] */
  take(index = this.#selected) {
    const choice = this.#choice;
    const candidate = choice?.candidates[index];
    if (candidate !== undefined || choice?.candidates.length === 0) this.close();
    if (candidate !== undefined) choice?.take(candidate);
  }
}
