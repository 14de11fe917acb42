// Selection: others' versions of the clip, shuffled and unnamed, to hear and to pick from.

/** @import { Workbench } from "./session.js" */
/** @import { Part } from "./types.js" */
import { create, element } from "./dom.js";
import { toPoints } from "./text.js";

const AROUND_SECONDS = 0.4;

export class Variants {
  /** The places where the versions differ, each with the buttons that show it. */
  #differences = /** @type {{ from: number, to: number, buttons: HTMLElement[] }[]} */ ([]);
  #current = -1;
  #texts;
  #bench;

  /**
   * @param {Part[][]} variants
   * @param {Workbench} bench
   */
  constructor(variants, bench) {
    this.#texts = variants.map((parts) => parts.map(({ text }) => text).join(""));
    this.#bench = bench;
    const row = (/** @type {Part[]} */ parts, /** @type {number} */ n) => {
      const pick = create("button", "", `Pick ${n + 1}`);
      pick.title = `Alt+${n + 1}`;
      pick.addEventListener("click", () => this.take(n));
      const text = create("p", "", ...parts.map((part) => (part.differs ? this.#difference(part) : part.text)));
      text.dir = "auto";
      return create("li", "", pick, text);
    };
    element("variants", HTMLElement).replaceChildren(...variants.map(row));
    element("selection", HTMLElement).hidden = variants.length === 0;
    this.#differences.sort((a, b) => a.from - b.from);
  }

  get exist() {
    return this.#texts.length > 0;
  }

  /** @param {Part} part */
  #difference({ text, seconds }) {
    const button = create("button", "difference", text.trim() ? text : "∅");
    const [from, to] = seconds ?? [0, Infinity];
    let place = this.#differences.find((other) => other.from < to && from < other.to);
    if (!place) this.#differences.push((place = { from, to, buttons: [] }));
    place.buttons.push(button);
    button.addEventListener("click", () => this.#play(this.#differences.indexOf(place)));
    return button;
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const count = this.#differences.length;
    if (count > 0) this.#play((Math.max(this.#current, -direction) + direction + count) % count);
  }

  /** @param {number} index */
  #play(index) {
    this.#current = index;
    this.#differences.forEach(({ buttons }, n) => buttons.forEach((button) => (button.ariaCurrent = String(n === index))));
    const { from, to } = this.#differences[index];
    this.#bench.player.playFrom(from - AROUND_SECONDS, to + AROUND_SECONDS);
    this.#bench.sheet.box.focus();
  }

  /** @param {number} index */
  take(index) {
    const { sheet } = this.#bench;
    if (this.#texts[index] !== undefined) sheet.replace({ start: 0, end: toPoints(sheet.text) }, this.#texts[index], "variant");
  }
}
