// The text box: a native textarea, so that undo and input methods work, over a backdrop of highlights.

/** @import { Edit, Highlight, Label, Source, Span } from "./types.js" */
import { create, element } from "./dom.js";
import { difference, follow, isLetter, toPoints, toUnits, wordAt } from "./text.js";

const LONGEST_ABBREVIATION = 40;
/** @type {Record<Label, string>} */
const LOOKS = { K: "", S: "replace", D: "remove", KL: "missing-left", KR: "missing-right", SL: "replace missing-left", SR: "replace missing-right" };

export class Sheet {
  box = element("text", HTMLTextAreaElement);
  /** @type {Highlight[]} */
  highlights = [];
  text = "";
  gap = "?";
  isComposing = false;
  #backdrop = element("backdrop", HTMLElement);
  #editStartsBy = Infinity;
  /** @type {Source | null} */
  #source = null;

  /**
   * @param {(edit: Edit, source: Source) => void} onEdit
   * @param {(word: string) => string | undefined} expand
   */
  constructor(onEdit, expand) {
    this.box.addEventListener("beforeinput", (event) => {
      const endsWord = event.inputType === "insertText" && /^[\s.,!?]$/.test(event.data ?? "") && !this.#source && !this.selectedText;
      const word = endsWord && this.text.slice(0, this.box.selectionEnd).slice(-LONGEST_ABBREVIATION).match(/[^\s"“(]+$/)?.[0];
      const expansion = word && expand(word);
      if (expansion) {
        event.preventDefault();
        return this.replace({ start: this.caret - toPoints(word), end: this.caret }, `${expansion}${event.data}`, "typed");
      }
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
      this.show(follow(this.highlights, edit));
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

  get selectedText() {
    return this.slice(this.selection);
  }

  /** @param {Span} span */
  slice({ start, end }) {
    return [...this.text].slice(start, end).join("");
  }

  /**
   * The gap characters that stand by themselves. Only the server knows which of them are in a tag.
   * @returns {Span[]}
   */
  possibleGaps() {
    const found = this.text.matchAll(new RegExp(`(?<!\\S)[${this.gap.replace("^", "\\^")}](?![\\p{L}\\p{N}])`, "gu"));
    return [...found].map(({ index }) => toPoints(this.text, index)).map((start) => ({ start, end: start + 1 }));
  }

  /** @returns {Span | undefined} */
  gapAtCaret() {
    const { start, end } = this.selection;
    return this.possibleGaps().find((gap) => gap.start <= start && end <= gap.end);
  }

  /** @returns {Span | undefined} */
  wordAtCaret() {
    return wordAt(this.text, this.caret);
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
   * The edit that puts `text` at a span. Removing a word takes its space too.
   * @param {Span} span
   * @param {string} text
   * @returns {Edit}
   */
  editFor({ start, end }, text) {
    const points = [...this.text];
    if (text === "" && points[start - 1] === " " && !isLetter(points[end])) start--;
    else if (text === "" && points[end] === " " && !isLetter(points[start - 1])) end++;
    return { start, end, text };
  }

  /**
   * Replaces a span as if typed, so that it can be undone.
   * @param {Span} span
   * @param {string} text
   * @param {Source} source
   */
  replace(span, text, source) {
    this.#type(this.editFor(span, text), source);
  }

  /**
   * Puts a tag or a gap at a span, apart from the words beside it.
   * @param {Span} span
   * @param {string} text
   */
  insert(span, text) {
    const points = [...this.text];
    this.replace(span, `${/\S/.test(points[span.start - 1] ?? "") ? " " : ""}${text}${isLetter(points[span.end]) ? " " : ""}`, "typed");
  }

  /**
   * Makes several edits, given in order, and leaves the caret at its word.
   * @param {Edit[]} edits
   * @param {Source} source
   */
  rewrite(edits, source) {
    let { caret } = this;
    for (const edit of edits.toReversed()) {
      if (caret > edit.start) caret = Math.max(caret, edit.end) + toPoints(edit.text) - (edit.end - edit.start);
      this.#type(edit, source);
    }
    if (edits.length > 0) this.select(caret);
  }

  /**
   * @param {Edit} edit
   * @param {Source} source
   */
  #type({ start, end, text }, source) {
    if (start === end && text === "") return;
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
    for (const { start, end, label, kind } of highlights) {
      const mark = create("mark", `flag ${kind === "doubt" ? LOOKS[label] : kind}`, points.slice(start, end).join(""));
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
}
