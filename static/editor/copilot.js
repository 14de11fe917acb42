// Asks Trans-Checker and Trans-Filler as the annotator works, shows their answers and logs them.

/** @import { Draft } from "./draft.js" */
/** @import { Workbench } from "./session.js" */
/** @import { Edit, Highlight, Label, Review, Span } from "./types.js" */
import { failure, request } from "./api.js";
import { say } from "./dom.js";
import { keyFor } from "./keys.js";
import { follow, toPoints } from "./text.js";

/** A pause this long at the end of a word suggests that the word is whole. */
const WORD_SETTLES_MS = 1_200;
const ASK_AGAIN_MS = 1_500;
const BASES = {
  audio: "Checked against the audio",
  recognizer_text: "Checked against imported recogniser text",
  text: "Checked from the text alone",
  style: "Checked for style only",
};
/** @type {Record<Label, string>} */
const DOUBTS = {
  K: "",
  S: "may be misheard",
  D: "may not have been said",
  KL: "may have words missing before it",
  KR: "may have words missing after it",
  SL: "may be misheard, with words missing before it",
  SR: "may be misheard, with words missing after it",
};

export class Copilot {
  /** The annotator has tried to submit this very text. */
  #finishedText = /** @type {string | null} */ (null);
  #life = new AbortController();
  #offering = new AbortController();
  #timer = 0;
  /** One check is under way at a time. This says whether another is due, and if typing goes on. */
  #due = /** @type {{ isTyping: boolean } | null} */ (null);
  /** @type {Promise<Review | null> | null} */
  #checking = null;
  /** @type {Edit[]} */
  #editsSinceAsking = [];
  #isByAudio = false;
  /** The text and place that the popup is for, or was closed on. */
  #offeredAt = "";
  #path;
  #draft;
  #bench;

  /**
   * @param {number} pass
   * @param {Draft} draft
   * @param {Workbench} bench
   */
  constructor(pass, draft, bench) {
    this.#path = `/passes/${pass}`;
    this.#draft = draft;
    this.#bench = bench;
  }

  stop() {
    this.#life.abort();
    this.#offering.abort();
    clearTimeout(this.#timer);
    this.#bench.popup.close();
  }

  /**
   * @param {Edit} edit
   * @param {boolean} isTyping
   */
  edited(edit, isTyping) {
    this.#editsSinceAsking.push(edit);
    this.follow();
    this.check(isTyping);
  }

  /**
   * @param {boolean} [isTyping] the word at the caret may be unfinished
   * @returns {Promise<Review | null>} of the latest text, or null if that check failed
   */
  check(isTyping = true) {
    this.#due = { isTyping };
    const drain = async () => {
      let review = null;
      for (let due; (due = this.#due); ) {
        this.#due = null;
        review = await this.#checkOnce(due.isTyping);
      }
      this.#checking = null;
      return review;
    };
    return (this.#checking ??= drain());
  }

  /** @param {boolean} isTyping */
  async #checkOnce(isTyping) {
    clearTimeout(this.#timer);
    const [{ sheet }, { signal }] = [this.#bench, this.#life];
    const { text, caret } = sheet;
    const later = (/** @type {number} */ delay, stillTyping = isTyping) => {
      this.#timer = window.setTimeout(() => this.check(stillTyping), delay);
    };
    if (sheet.isComposing) return null;
    this.#editsSinceAsking = [];
    try {
      const body = { text, caret: text === this.#finishedText ? null : isTyping ? caret : 0 };
      /** @type {Review} */
      const review = await request(`${this.#path}/check`, body, { signal });
      if (signal.aborted) return null;
      this.#isByAudio = review.basis === "audio";
      this.#show(this.#editsSinceAsking.reduce(follow, review.flags));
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

  /** @param {Highlight[]} flags */
  #show(flags) {
    const { sheet, player } = this.#bench;
    const highlights = flags.filter((flag) => !this.#draft.marks.isDismissed(flag));
    const [shown, before] = [highlights, sheet.highlights].map((all) => all.map(({ start, end, label, kind }) => ({ start, end, label, kind })));
    if (JSON.stringify(shown) !== JSON.stringify(before)) this.#draft.log({ type: "highlights", shown });
    // A screen reader cannot see the backdrop.
    const isNew = (/** @type {Span} */ span) => !before.some(({ start }) => start === span.start);
    if (shown.some(isNew)) say("announcement", `Highlighted: ${shown.filter(isNew).map((span) => sheet.slice(span)).join(", ")}`);
    sheet.show(highlights);
    const marks = highlights.flatMap(({ seconds, kind }) => (seconds && kind !== "style" ? [seconds] : []));
    if (JSON.stringify(marks) === JSON.stringify(player.waveform.marks)) return;
    player.waveform.marks = marks;
    player.waveform.draw();
  }

  /** Checks the text as finished, which also flags its last word and speech left untranscribed. */
  review() {
    this.#finishedText = this.#bench.sheet.text;
    return this.check();
  }

  /** Offers candidates if the caret has come to a gap, and takes the popup away if it has left. */
  follow() {
    const { sheet, popup } = this.#bench;
    const gap = sheet.gapAtCaret();
    const place = `${(gap ?? sheet.wordAtCaret() ?? sheet.selection).start} ${sheet.text}`;
    if (place === this.#offeredAt) return;
    this.#offeredAt = place;
    this.#offering.abort();
    popup.close();
    if (gap) this.offer(gap);
  }

  /** @param {Span} gap */
  async offer(gap) {
    const { sheet, popup } = this.#bench;
    const events = this.#draft.events.filter(({ type }) => type !== "played");
    const candidates = await this.#ask("fill", { events, gap: gap.start });
    if (!candidates?.length) return;
    this.#draft.log({ type: "offer", start: gap.start, candidates });
    const punctuation = sheet.gap === "?" ? ` · ${keyFor("makePunctuation")} question mark` : "";
    const keys = `Enter accepts${punctuation} · ${keyFor("markUnclear")} unclear · Esc closes`;
    const take = (/** @type {string} */ text) => sheet.replace(gap, text, "fill");
    popup.open({ title: "What was said here?", keys, candidates, nothing: "nothing was said", take }, sheet.below(gap.start));
  }

  /**
   * What could stand at a highlight, or with the label K at any word of a draft.
   * @param {Span & { label: Label }} highlight
   * @returns {Promise<string[] | null>} null if the caret has moved on
   */
  async suggestions({ start, end, label }) {
    this.follow();
    const { text } = this.#bench.sheet;
    const candidates = await this.#ask("suggest", { text, highlight: { start, end, label }, finished: text === this.#finishedText });
    if (candidates?.length) this.#draft.log({ type: "suggestions", start, candidates });
    return candidates;
  }

  /**
   * Says why a word is highlighted, with what could stand there.
   * @param {Highlight} highlight
   */
  async explain(highlight) {
    const { sheet, popup } = this.#bench;
    this.follow();
    const candidates = highlight.fix === null ? await this.suggestions(highlight) : [highlight.fix];
    if (!candidates) return;
    const keys = `${candidates.length ? "Enter accepts · " : ""}${keyFor("replay")} replays · ${keyFor("dismiss")} dismisses · Esc leaves it`;
    const take = (/** @type {string} */ words) => this.#put(highlight, words);
    popup.open({ title: this.#why(highlight), keys, candidates, nothing: "remove it", take }, sheet.below(highlight.start));
  }

  /** @param {Highlight} highlight */
  #why(highlight) {
    const word = `“\u2068${this.#bench.sheet.slice(highlight)}\u2069”`;
    if (highlight.rule) return `${highlight.rule}.`;
    if (highlight.kind === "spelling") return `${word} is in no dictionary.`;
    const chance = Math.min(99, Math.round(100 * highlight.probability));
    return `${word} ${DOUBTS[highlight.label]}: ${chance}% likely, going by the ${this.#isByAudio ? "audio" : "text"}.`;
  }

  /**
   * Takes the fix, or the first suggestion, in one key.
   * @param {Highlight} highlight
   */
  async take(highlight) {
    const candidates = highlight.fix === null ? await this.suggestions(highlight) : [highlight.fix];
    if (candidates?.length) this.#put(highlight, candidates[0]);
    else if (candidates) say("message", "There is no suggestion for this word.");
  }

  /**
   * @param {Highlight} highlight
   * @param {string} words
   */
  #put(highlight, words) {
    const { sheet } = this.#bench;
    const source = highlight.kind === "style" ? "style" : "suggestion";
    // A fix from afar leaves the caret where the annotator is typing.
    if (highlight === sheet.highlightAtCaret() || !sheet.highlights.includes(highlight)) sheet.replace(highlight, words, source);
    else sheet.rewrite([sheet.editFor(highlight, words)], source);
  }

  /** @param {Span} highlight */
  dismiss({ start, end }) {
    this.#draft.log({ type: "dismiss", start, end });
    this.#offering.abort();
    this.#bench.popup.close();
    this.#show(this.#bench.sheet.highlights);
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
