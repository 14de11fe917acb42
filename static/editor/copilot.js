// Asks Trans-Checker and Trans-Filler as the annotator works, shows their answers and logs them.

/** @import { Draft } from "./draft.js" */
/** @import { Popup } from "./popup.js" */
/** @import { Sheet } from "./sheet.js" */
/** @import { Highlight, Review } from "./types.js" */
import { failure, request } from "./api.js";
import { say } from "./dom.js";
import { LABELS } from "./sheet.js";
import { toPoints } from "./text.js";

/** A pause this long at the end of a word suggests that the word is whole. */
const WORD_SETTLES_MS = 1_200;
const ASK_AGAIN_MS = 1_500;
const BASES = {
  audio: "Checked against the audio",
  recognizer_text: "Checked against imported recogniser text",
  text: "Checked from the text alone",
};

export class Copilot {
  /** The annotator has tried to submit this very text. */
  #finishedText = /** @type {string | null} */ (null);
  #checking = new AbortController();
  #offering = new AbortController();
  #timer = 0;
  /** The text and place that the popup is for, or was closed on. */
  #offeredAt = "";
  #path;
  #draft;
  #sheet;
  #popup;

  /**
   * @param {number} pass
   * @param {Draft} draft
   * @param {Sheet} sheet
   * @param {Popup} popup
   */
  constructor(pass, draft, sheet, popup) {
    this.#path = `/passes/${pass}`;
    this.#draft = draft;
    this.#sheet = sheet;
    this.#popup = popup;
  }

  stop() {
    this.#checking.abort();
    this.#offering.abort();
    clearTimeout(this.#timer);
    this.#popup.close();
  }

  /**
   * @param {boolean} [isTyping] the word at the caret may be unfinished
   * @returns {Promise<Review | null>} null if it failed, or the text has changed since
   */
  async check(isTyping = true) {
    this.#checking.abort();
    clearTimeout(this.#timer);
    const { signal } = (this.#checking = new AbortController());
    const { text, caret, isComposing } = this.#sheet;
    const later = (/** @type {number} */ delay, stillTyping = isTyping) => {
      this.#timer = window.setTimeout(() => this.check(stillTyping), delay);
    };
    if (isComposing) return null;
    try {
      const body = { text, caret: text === this.#finishedText ? null : isTyping ? caret : 0 };
      /** @type {Review} */
      const review = await request(`${this.#path}/check`, body, { signal });
      if (signal.aborted || text !== this.#sheet.text) return null;
      const shown = review.flags.map(({ start, end, label }) => ({ start, end, label }));
      if (JSON.stringify(shown) !== JSON.stringify(this.#sheet.highlights)) {
        this.#draft.log({ type: "highlights", shown });
        this.#sheet.show(shown);
      }
      say("basis", BASES[review.basis] + (review.audioPending ? ": the audio is not analysed yet" : ""));
      // The last word stays unflagged until something follows it; one inside the text does not.
      if (isTyping && caret < toPoints(text.trimEnd())) later(WORD_SETTLES_MS, false);
      else if (review.audioPending) later(ASK_AGAIN_MS);
      return review;
    } catch (error) {
      if (signal.aborted) return null;
      say("basis", `No highlights for now. ${failure(error).message}`);
      later(ASK_AGAIN_MS);
      return null;
    }
  }

  /** Checks the text as finished, which also flags its last word and speech left untranscribed. */
  review() {
    this.#finishedText = this.#sheet.text;
    return this.check();
  }

  /** Offers candidates if the caret has come to a gap, and takes them away if it has left. */
  follow() {
    const gap = this.#sheet.gapAtCaret();
    const place = `${(gap ?? this.#sheet.highlightAtCaret())?.start} ${this.#sheet.text}`;
    if (place === this.#offeredAt) return;
    this.#offeredAt = place;
    this.#offering.abort();
    this.#popup.close();
    if (gap) this.offer(gap);
  }

  /** @param {{ start: number, end: number }} gap */
  async offer(gap) {
    const candidates = await this.#ask("fill", { events: this.#draft.events, gap: gap.start });
    if (!candidates?.length) return;
    this.#draft.log({ type: "offer", start: gap.start, candidates });
    const keys = "Enter accepts · Alt+Q question mark · Alt+U unclear · Esc closes";
    const take = (/** @type {string} */ text) => this.#sheet.replace(gap, text, "fill");
    this.#popup.open({ title: "What was said here?", keys, candidates, nothing: "nothing was said", take }, this.#sheet.below(gap.start));
  }

  /** @param {Highlight} highlight */
  async suggest(highlight) {
    this.follow();
    const { text } = this.#sheet;
    const candidates = await this.#ask("suggest", { text, highlight, finished: text === this.#finishedText });
    if (!candidates?.length) return;
    this.#draft.log({ type: "suggestions", start: highlight.start, candidates });
    const title = `${LABELS[highlight.label].meaning} “${[...text].slice(highlight.start, highlight.end).join("")}”?`;
    const take = (/** @type {string} */ words) => this.#sheet.replace(highlight, words, "suggestion");
    const choice = { title, keys: "Enter accepts · Esc leaves it", candidates, nothing: "remove it", take };
    this.#popup.open(choice, this.#sheet.below(highlight.start));
  }

  /**
   * @param {string} endpoint
   * @param {object} body
   * @returns {Promise<string[] | null>} null if it failed, or the caret has moved on
   */
  async #ask(endpoint, body) {
    this.#offering.abort();
    const { signal } = (this.#offering = new AbortController());
    try {
      /** @type {{ candidates: string[] }} */
      const { candidates } = await request(`${this.#path}/${endpoint}`, body, { signal });
      return signal.aborted ? null : candidates;
    } catch (error) {
      if (!signal.aborted) say("message", `No candidates for now. ${failure(error).message}`, true);
      return null;
    }
  }
}
