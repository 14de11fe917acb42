// Correcting a draft: visits its words in the project's order, and decodes again after each correction.

/** @import { Copilot } from "./copilot.js" */
/** @import { Session, Workbench } from "./session.js" */
/** @import { Edit, Span } from "./types.js" */
import { request } from "./api.js";
import { plural, say } from "./dom.js";
import { keyFor } from "./keys.js";
import { toPoints } from "./text.js";

const ASK_AGAIN_MS = 700;
/** A word is heard with this much of its neighbours. */
const AROUND_SECONDS = 0.5;

export class Correction {
  /** The word on offer, with the text that it stands in. */
  #visited = /** @type {{ span: Span, text: string } | null} */ (null);
  #isMoving = false;
  #session;
  #copilot;
  #bench;

  /**
   * @param {Session} session
   * @param {Copilot} copilot
   * @param {Workbench} bench
   */
  constructor(session, copilot, bench) {
    this.#session = session;
    this.#copilot = copilot;
    this.#bench = bench;
    this.#start();
  }

  /** Brings the draft, unless the annotator has begun without it. */
  async #start() {
    const [{ draft, task }, { sheet }] = [this.#session, this.#bench];
    const isWanted = () => !draft.isClosed && !draft.events.some(({ type }) => type === "edit");
    if (!isWanted()) return;
    /** @type {{ text: string | null }} */
    const { text } = await request(`/passes/${task.pass}/draft`).catch(() => ({ text: null }));
    if (!isWanted()) return;
    if (text === null) {
      say("message", "The draft is not ready yet. Wait for it, or start typing.");
      return void setTimeout(() => this.#start(), ASK_AGAIN_MS);
    }
    // This is no step to undo.
    sheet.open(text);
    sheet.select(0);
    this.#session.edited({ start: 0, end: 0, text }, "draft");
    say("message", text ? `Listen, then ${keyFor("nextHighlight")} visits each word to check.` : "There is no draft for this clip.");
  }

  /**
   * @template T
   * @param {Span | null} edited
   * @returns {Promise<T | null>} null if the text has changed since
   */
  async #ask(edited) {
    const [{ draft, task }, { text }] = [this.#session, this.#bench.sheet];
    const answer = await request(`/passes/${task.pass}/visit`, { text, confirmed: draft.marks.confirmed, edited });
    return text === this.#bench.sheet.text && !draft.isClosed ? answer : null;
  }

  /** Accepts the word on offer or repairs around its correction, and goes to the next. */
  async next() {
    if (this.#isMoving) return;
    this.#isMoving = true;
    try {
      await this.#advance();
    } finally {
      this.#isMoving = false;
    }
  }

  async #advance() {
    const [{ draft }, { sheet, popup }] = [this.#session, this.#bench];
    if (this.#visited?.text === sheet.text) draft.log({ type: "confirm", ...this.#visited.span });
    this.#visited = null;
    popup.close();
    const edited = draft.marks.corrected;
    draft.marks.corrected = null;
    const changes = (edited && /** @type {{ changes: Edit[] } | null} */ (await this.#ask(edited))?.changes) ?? [];
    const repairs = changes.map((change) => `“${sheet.slice(change).trim()}” → “${change.text.trim()}”`).join(", ");
    sheet.rewrite(changes, "redecoded");
    this.#copilot.check(false);
    /** @type {{ next: Span | null, left: number } | null} */
    const visit = await this.#ask(null);
    if (!visit) return;
    const progress = visit.next ? `${plural(visit.left, "word")} unchecked.` : "Every word is checked.";
    say("message", repairs ? `Also changed: ${repairs}. ${progress}` : progress);
    if (!visit.next) return sheet.select(toPoints(sheet.text));
    sheet.select(visit.next.start, visit.next.end);
    this.#session.playSpan(visit.next, AROUND_SECONDS).catch(() => {});
    this.offer(visit.next);
  }

  /**
   * Shows a word's alternatives in the confusion network, after the word as it stands.
   * @param {Span} span
   */
  async offer(span) {
    const { sheet, popup } = this.#bench;
    const word = sheet.slice(span);
    this.#visited = { span, text: sheet.text };
    const others = await this.#copilot.suggestions({ ...span, label: "K" });
    if (!others) return;
    const take = (/** @type {string} */ words) => {
      if (words !== word) sheet.replace(span, words, "suggestion");
      this.#session.attempt(() => this.next());
    };
    const keys = `Enter accepts and goes on · or type over it, then ${keyFor("nextHighlight")}`;
    popup.open({ title: "What was said here?", keys, candidates: [word, ...others], nothing: "remove it", take }, sheet.below(span.start));
  }
}
