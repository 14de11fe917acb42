// The work on one clip: its draft, its help, and the steps up to submitting it.

/** @import { Guide } from "./guide.js" */
/** @import { Player } from "./player.js" */
/** @import { Popup } from "./popup.js" */
/** @import { Sheet } from "./sheet.js" */
/** @import { Edit, Next, Source, Span, Stretch, Task } from "./types.js" */
import { RequestError, failure, request } from "./api.js";
import { Copilot } from "./copilot.js";
import { Correction } from "./correction.js";
import { showComments } from "./dialogs.js";
import { element, plural, say } from "./dom.js";
import { Draft } from "./draft.js";
import { keyFor } from "./keys.js";
import { showSegment } from "./segment.js";
import { replay, toPoints } from "./text.js";
import { Variants } from "./variants.js";
import { clock } from "./waveform.js";

/** @typedef {{ sheet: Sheet, popup: Popup, player: Player, guide: Guide, open: (next: Next) => void }} Workbench */

/** Speech that is left is played from this long before it. */
const LEAD_IN_SECONDS = 0.6;
/** Submitting waits no longer than this for the last check. */
const REVIEW_PATIENCE_MS = 3_000;
/** Listening is logged with the next edit once this much more has been played. */
const LISTENING_LOGGED_SECONDS = 3;

export class Session {
  task;
  draft;
  variants;
  /** @type {Copilot | null} */
  copilot = null;
  /** @type {Correction | null} */
  correction = null;
  /** The text that a reminder was given for. Submitting it again overrules the reminder. */
  #remindedOf = /** @type {string | null} */ (null);
  /** The pass as another tab has left it. */
  #other = /** @type {Task | null} */ (null);
  #secondsLogged = 0;
  /** The log's length when it was last sent to end the pass. */
  #sentLength = -1;
  #isBusy = false;
  #bench;

  /**
   * @param {Task} task
   * @param {Workbench} bench
   */
  constructor(task, bench) {
    this.task = task;
    this.#bench = bench;
    this.draft = new Draft(task, () => this.#showConflict());
    this.variants = new Variants(task.variants, bench);
    element("conflict", HTMLElement).hidden = true;
    const badge = task.isRework ? "Reopened" : task.mode === "draft" ? "Draft to correct" : task.mode === "off" ? "Without help" : "";
    element("badge", HTMLElement).hidden = !badge;
    const texts = { "clip-name": task.name, badge, skip: task.isRework ? "Keep as submitted" : "Skip", message: "", basis: "" };
    for (const [id, text] of Object.entries(texts)) say(id, text);
    showComments(task.comments);
    showSegment(task);
    [bench.sheet.gap, bench.sheet.box.lang] = [task.style.gap, task.style.language];
    bench.sheet.open(replay(this.draft.events));
    bench.player.open(task);
    this.#setHelp(task.mode === "blind_first" ? this.draft.events.some(({ type }) => type === "done") : task.mode !== "off");
    if (this.copilot && task.mode === "draft") this.correction = new Correction(this, this.copilot, bench);
  }

  /** @param {boolean} isHelped */
  #setHelp(isHelped) {
    const { sheet, guide } = this.#bench;
    this.copilot = isHelped ? new Copilot(this.task.pass, this.draft, this.#bench) : null;
    this.copilot?.check();
    say("submit", this.#isBlind ? "First pass done" : "Submit");
    sheet.box.placeholder = `Type what you hear. ${isHelped ? `Put ${sheet.gap} for` : `${keyFor("markUnclear")} marks`} a word that you cannot make out.`;
    guide.show(this.task.style, isHelped);
  }

  get #isBlind() {
    return this.task.mode === "blind_first" && !this.copilot;
  }

  /**
   * Runs a command, and shows what the server has against it.
   * @param {() => unknown} command
   */
  async attempt(command) {
    try {
      await command();
    } catch (error) {
      say("message", failure(error).message, true);
    }
  }

  /**
   * @param {Edit} edit
   * @param {Source} source
   */
  edited(edit, source) {
    this.#logListening(LISTENING_LOGGED_SECONDS);
    this.draft.log({ type: "edit", ...edit, source });
    say("message", "");
    this.copilot?.edited(edit, source === "typed");
  }

  /**
   * Listening alone logs nothing, so a second tab that only plays is in no conflict with the first.
   * @param {number} leastSeconds
   */
  #logListening(leastSeconds) {
    const { heard } = this.#bench.player;
    const seconds = heard.reduce((sum, { from, to }) => sum + to - from, 0);
    if (seconds - this.#secondsLogged <= leastSeconds) return;
    this.#secondsLogged = seconds;
    const within = (/** @type {number} */ time) => Math.round(1000 * Math.max(0, Math.min(time, this.task.seconds)));
    for (const { from, to } of heard) this.draft.log({ type: "played", from: within(from), to: within(to) });
  }

  /**
   * When some words are said.
   * @param {Span} span
   * @returns {Promise<Stretch>}
   */
  async timesOf({ start, end }) {
    /** @type {{ seconds: Stretch | null }} */
    const { seconds } = await request(`/passes/${this.task.pass}/times`, { text: this.#bench.sheet.text, start, end });
    if (!seconds) throw new RequestError(0, "There are no word times: the text is empty, or the audio is not analysed.");
    return seconds;
  }

  /**
   * @param {Span} span
   * @param {number} [around] seconds to add on either side
   */
  async playSpan(span, around = 0) {
    const { from, to } = await this.timesOf(span);
    if (!this.draft.isClosed) this.#bench.player.playFrom(from - around, to + around);
  }

  /** @param {1 | -1} direction */
  goToHighlight(direction) {
    if (this.variants.exist) return this.variants.step(direction);
    if (this.correction && direction > 0) return this.correction.next();
    const { sheet } = this.#bench;
    const { start } = sheet.selection;
    const places = [...sheet.highlights, ...sheet.possibleGaps()].sort((a, b) => (a.start - b.start) * direction);
    const place = places.find((span) => (span.start - start) * direction > 0) ?? places[0];
    if (!place) return say("message", "Nothing is highlighted.");
    sheet.select(place.start, place.end);
    const highlight = sheet.highlights.find((other) => other === place);
    return highlight && this.copilot?.explain(highlight);
  }

  /**
   * Sends the rest of the log to end the pass, and opens what the server gives next.
   * @param {() => Promise<boolean>} isReady
   * @param {"submit" | "skip" | "recut"} how
   * @param {object} [details]
   * @returns {Promise<boolean>} whether it was sent
   */
  async #end(isReady, how, details) {
    if (this.#isBusy) return false;
    const { box } = this.#bench.sheet;
    // What is typed between the request and the next clip would belong to neither.
    this.#isBusy = box.readOnly = true;
    try {
      // If only the reply was lost, the server must find nothing new in the second try.
      const isRetry = this.draft.events.length === this.#sentLength;
      if (!isRetry && !(await isReady())) return false;
      if (!isRetry) this.#logListening(0);
      this.#sentLength = this.draft.events.length;
      this.#bench.open(await this.draft.finish(how, details));
      return true;
    } catch (error) {
      const { status, message } = failure(error);
      say("message", status === 422 ? message : `Not sent. ${message} Your text is kept; try again.`, true);
      if (status === 409) this.#showConflict();
      if (status === 422) this.#sentLength = -1;
      const [gap] = this.#bench.sheet.possibleGaps();
      if (status === 422 && how === "submit" && gap) this.#bench.sheet.select(gap.end);
      return false;
    } finally {
      this.#isBusy = box.readOnly = false;
    }
  }

  submit() {
    return this.#end(async () => (this.#isBlind ? this.#endFirstPass() : !(await this.#reminds())), "submit");
  }

  /** @param {string} [report] */
  skip(report) {
    return this.#end(async () => true, "skip", { report });
  }

  /**
   * @param {object} recut
   * @param {string} done what to say once it is
   */
  async recut(recut, done) {
    if (await this.#end(async () => true, "recut", { recut })) say("message", done);
  }

  /** Leaves the pass open, for another that the annotator has asked for. */
  async setAside() {
    this.#logListening(LISTENING_LOGGED_SECONDS);
    if (!(await this.draft.save())) throw new RequestError(0, "This clip is not saved yet, so it has to stay open.");
  }

  close() {
    this.copilot?.stop();
    this.draft.close();
  }

  async #endFirstPass() {
    this.draft.log({ type: "done" });
    await this.draft.save();
    this.#setHelp(true);
    await this.copilot?.review();
    say("message", "Help is on. Look over the highlights, then submit.");
    return false;
  }

  /** Points out, once, speech that is left, breaches of style or an empty text. */
  async #reminds() {
    const { sheet, player } = this.#bench;
    if (sheet.text === this.#remindedOf) return false;
    const patience = new Promise((resolve) => setTimeout(resolve, REVIEW_PATIENCE_MS, null));
    const left = (await Promise.race([this.copilot?.review(), patience]))?.speechLeft;
    const breaches = sheet.highlights.filter(({ kind }) => kind === "style").length;
    const from = typeof left?.seconds === "number" ? ` from ${clock(this.task.offset + left.seconds)}` : "";
    const reminder = [
      left && `There seems to be untranscribed speech${from}.`,
      sheet.text.trim() === "" && `The transcript is empty; ${keyFor("report")} reports a clip with no speech.`,
      breaches > 0 && `The style is broken in ${plural(breaches, "place")}; ${keyFor("take")} fixes one.`,
    ].find(Boolean);
    if (!reminder) return false;
    this.#remindedOf = sheet.text;
    this.draft.log({ type: "reminder" });
    say("message", `${reminder} Submit again to send it as it is.`, true);
    if (from) player.playFrom(left.seconds - LEAD_IN_SECONDS);
    return true;
  }

  async #showConflict() {
    /** @type {Task | null} */
    const other = await request(`/passes/${this.task.pass}`).catch(() => null);
    if (!other) return;
    this.#other = other;
    say("other-text", replay(other.events));
    say("conflict-cause", other.isOpen ? "changed" : "finished");
    element("keep-mine", HTMLElement).hidden = !other.isOpen;
    element("conflict", HTMLElement).hidden = false;
  }

  /** @param {boolean} keepsMine */
  resolveConflict(keepsMine) {
    const { sheet, open } = this.#bench;
    if (!this.#other) return;
    const mine = sheet.text;
    this.draft.discard();
    if (!this.#other.isOpen) return location.reload();
    open({ task: this.#other });
    if (keepsMine && mine !== sheet.text) sheet.replace({ start: 0, end: toPoints(sheet.text) }, mine, "typed");
  }
}
