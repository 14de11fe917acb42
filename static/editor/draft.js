// The edit log of one pass. It is saved to the server as it grows, and until then kept in the browser.

/** @import { Action, LogEvent, Next, Task } from "./types.js" */
import { failure, request } from "./api.js";
import { say } from "./dom.js";
import { Marks } from "./marks.js";

const SAVE_AFTER_MS = 400;
const RETRY_AFTER_MS = 2_000;
/** A longer pause counts as only this much of the annotator's time. */
const LONGEST_PAUSE_MS = 30_000;

export class Draft {
  /** @type {LogEvent[]} */
  events;
  marks = new Marks();
  isClosed = false;
  /** How many events the server has. */
  #saved;
  #path;
  #storageKey;
  #onConflict;
  #lastTick = performance.now();
  #timer = 0;
  #isFailing = false;

  /**
   * @param {Task} task
   * @param {() => void} onConflict called when another tab has changed the pass
   */
  constructor(task, onConflict) {
    this.#path = `/passes/${task.pass}`;
    this.#storageKey = `htec:${task.pass}:${task.started}`;
    this.#onConflict = onConflict;
    this.events = task.events;
    this.#saved = task.events.length;
    // What this browser kept wins. If it contradicts the server, the next save raises the conflict.
    const kept = this.#recall();
    if (kept && kept.base <= this.#saved && !startsWith(task.events.slice(kept.base), kept.events)) {
      this.events = [...task.events.slice(0, kept.base), ...kept.events];
      this.#saved = kept.base;
    }
    for (const event of this.events) this.marks.apply(event);
    this.#changed();
  }

  get isSaved() {
    return this.#saved === this.events.length;
  }

  /** Saving fails, so leaving the page may leave text behind. */
  get isAtRisk() {
    return this.#isFailing && !this.isSaved;
  }

  /** @param {Action} action */
  log(action) {
    const now = performance.now();
    const at = (this.events.at(-1)?.at ?? 0) + Math.round(Math.min(now - this.#lastTick, LONGEST_PAUSE_MS));
    this.#lastTick = now;
    this.events.push({ at, ...action });
    this.marks.apply(action);
    this.#changed();
  }

  /** @returns {Promise<boolean>} whether the server now has what there was to save */
  async save() {
    if (this.isSaved || this.isClosed) return true;
    const count = this.events.length;
    try {
      await request(`${this.#path}/revisions`, this.#unsaved(), { outlivePage: true });
      this.#saved = Math.max(this.#saved, count);
      this.#isFailing = false;
      this.#changed();
      return true;
    } catch (error) {
      const { status, message } = failure(error);
      if (this.isClosed) return false;
      this.#isFailing = true;
      const advice = status === 401 ? "You are signed out. Sign in again in another tab." : message;
      say("saving", `Not saved yet. ${advice} Your text is kept here.`, true);
      if (status === 409) this.#onConflict();
      else this.#saveIn(RETRY_AFTER_MS);
      return false;
    }
  }

  /**
   * @param {"submit" | "skip" | "recut"} how
   * @param {object} [details]
   * @returns {Promise<Next>}
   */
  async finish(how, details) {
    /** @type {Next} */
    const next = await request(`${this.#path}/${how}`, { ...this.#unsaved(), ...details });
    this.discard();
    return next;
  }

  discard() {
    this.#saved = this.events.length;
    this.#changed();
    this.close();
  }

  /** Whatever is unsaved stays in the browser, for when the pass is next opened. */
  close() {
    this.isClosed = true;
  }

  #unsaved() {
    return { base: this.#saved, events: this.events.slice(this.#saved) };
  }

  #changed() {
    if (this.isClosed) return;
    if (!this.isAtRisk) say("saving", this.isSaved ? "Saved" : "Saving…");
    if (!this.isSaved) this.#saveIn(SAVE_AFTER_MS);
    try {
      if (this.isSaved) localStorage.removeItem(this.#storageKey);
      else localStorage.setItem(this.#storageKey, JSON.stringify(this.#unsaved()));
    } catch {
      // With storage off or full, the server's copy and the warning on leaving have to do.
    }
  }

  /** @param {number} delay */
  #saveIn(delay) {
    if (this.#timer) return;
    this.#timer = window.setTimeout(() => {
      this.#timer = 0;
      this.save();
    }, delay);
  }

  /** @returns {{ base: number, events: LogEvent[] } | null} */
  #recall() {
    try {
      return JSON.parse(localStorage.getItem(this.#storageKey) ?? "null");
    } catch {
      return null;
    }
  }
}

/**
 * @param {LogEvent[]} log
 * @param {LogEvent[]} start
 */
function startsWith(log, start) {
  return start.every((event, n) => event.at === log[n]?.at && event.type === log[n].type);
}
