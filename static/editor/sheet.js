// The text box: a native textarea, so that undo and input methods work, over a backdrop of highlights.

/** @import { Edit, Highlight, Label, Source } from "./types.js" */
import { create, element } from "./dom.js";
import { difference, toPoints, toUnits } from "./text.js";

/** @type {Record<Label, { style: string, meaning: string }>} */
export const LABELS = {
  K: { style: "", meaning: "" },
  S: { style: "replace", meaning: "Replace" },
  D: { style: "remove", meaning: "Remove" },
  KL: { style: "missing-left", meaning: "Something missing before" },
  KR: { style: "missing-right", meaning: "Something missing after" },
  SL: { style: "replace missing-left", meaning: "Replace, and something missing before" },
  SR: { style: "replace missing-right", meaning: "Replace, and something missing after" },
};

export class Sheet {
  box = element("text", HTMLTextAreaElement);
  /** @type {Highlight[]} */
  highlights = [];
  text = "";
  isComposing = false;
  #backdrop = element("backdrop", HTMLElement);
  #editStartsBy = Infinity;
  /** @type {Source | null} */
  #source = null;

  /** @param {(edit: Edit, source: Source) => void} onEdit */
  constructor(onEdit) {
    this.box.addEventListener("beforeinput", (event) => {
      const isAtCaret = !/^history|Composition|Drop$|Replacement/.test(event.inputType);
      this.#editStartsBy = isAtCaret ? toPoints(this.box.value, this.box.selectionStart) : Infinity;
    });
    this.box.addEventListener("input", (event) => {
      // The server can store neither NUL nor half a surrogate pair.
      const text = this.box.value.toWellFormed().replaceAll("\0", "\ufffd");
      const edit = difference(this.text, text, this.#editStartsBy, toPoints(text, this.box.selectionEnd));
      const isPasted = event instanceof InputEvent && /^insertFrom/.test(event.inputType);
      this.isComposing = event instanceof InputEvent && event.isComposing;
      this.text = text;
      this.#editStartsBy = Infinity;
      this.#follow(edit);
      onEdit(edit, this.#source ?? (isPasted ? "pasted" : "typed"));
    });
    this.box.addEventListener("compositionend", () => (this.isComposing = false));
  }

  get caret() {
    return toPoints(this.text, this.box.selectionEnd);
  }

  get selection() {
    return { start: toPoints(this.text, this.box.selectionStart), end: this.caret };
  }

  /**
   * The question marks that follow white space. The server knows which of them are gaps.
   * @returns {number[]}
   */
  possibleGaps() {
    return [...this.text.matchAll(/(?<!\S)\?/g)].map(({ index }) => toPoints(this.text, index));
  }

  /** @returns {{ start: number, end: number } | undefined} */
  gapAtCaret() {
    const { start, end } = this.selection;
    const gap = this.possibleGaps().find((at) => at <= start && end <= at + 1);
    return gap === undefined ? undefined : { start: gap, end: gap + 1 };
  }

  /** @returns {Highlight | undefined} */
  highlightAtCaret() {
    const { caret } = this;
    return this.highlights.find(({ start, end }) => start <= caret && caret <= end);
  }

  /** @param {string} text */
  open(text) {
    this.text = this.box.value = text;
    this.show([]);
    this.select(toPoints(text));
  }

  /**
   * @param {number} start
   * @param {number} [end]
   */
  select(start, end = start) {
    this.box.focus();
    this.box.setSelectionRange(toUnits(this.text, start), toUnits(this.text, end));
  }

  /**
   * Replaces a span as if typed, so that it can be undone. Removing a word takes its space too.
   * @param {{ start: number, end: number }} span
   * @param {string} text
   * @param {Source} source
   */
  replace({ start, end }, text, source) {
    const points = [...this.text];
    if (text === "" && points[start - 1] === " ") start--;
    else if (text === "" && points[end] === " ") end++;
    this.select(start, end);
    this.#editStartsBy = start;
    this.#source = source;
    // It is deprecated, but nothing else writes to the browser's undo history.
    document.execCommand(text === "" ? "delete" : "insertText", false, text);
    this.#source = null;
  }

  /** @param {Highlight[]} highlights */
  show(highlights) {
    this.highlights = highlights;
    const points = [...this.text];
    /** @type {(string | Node)[]} */
    const parts = [];
    let done = 0;
    for (const { start, end, label } of highlights) {
      const mark = create("mark", `flag ${LABELS[label].style}`, points.slice(start, end).join(""));
      mark.dataset.label = label;
      parts.push(points.slice(done, start).join(""), mark);
      done = end;
    }
    // The last character keeps a final empty line from collapsing.
    this.#backdrop.replaceChildren(...parts, `${points.slice(done).join("")}\u200b`);
  }

  /**
   * The point just below a character, within the sheet.
   * @param {number} offset
   * @returns {{ left: number, top: number }}
   */
  below(offset) {
    let units = toUnits(this.text, offset);
    const nodes = document.createTreeWalker(this.#backdrop, NodeFilter.SHOW_TEXT);
    let node = nodes.nextNode();
    for (; node instanceof Text && units >= node.length; node = nodes.nextNode()) units -= node.length;
    const range = new Range();
    if (node) {
      range.setStart(node, units);
      range.setEnd(node, units + 1);
    }
    const [character, sheet] = [range.getBoundingClientRect(), this.#backdrop.getBoundingClientRect()];
    return { left: character.left - sheet.left, top: character.bottom - sheet.top };
  }

  /**
   * Moves the highlights with their words, and drops those whose word was edited.
   * @param {Edit} edit
   */
  #follow({ start, end, text }) {
    const shift = toPoints(text) - (end - start);
    const extendsWord = /^[\p{L}\p{M}\p{N}]/u.test(text);
    const before = this.highlights.filter((mark) => mark.end < start || (mark.end === start && !extendsWord));
    const after = this.highlights.filter((mark) => mark.start >= end);
    this.show([...before, ...after.map((mark) => ({ ...mark, start: mark.start + shift, end: mark.end + shift }))]);
  }
}
