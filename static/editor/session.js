// The work on one clip: its draft, its help, and the steps up to submitting it.

/** @import { Player } from "./player.js" */
/** @import { Popup } from "./popup.js" */
/** @import { Sheet } from "./sheet.js" */
/** @import { Edit, Next, Source, Task } from "./types.js" */
import { failure, request } from "./api.js";
import { Copilot } from "./copilot.js";
import { element, say } from "./dom.js";
import { Draft } from "./draft.js";
import { listKeys } from "./keys.js";
import { clock } from "./player.js";
import { replay, toPoints, wordAt } from "./text.js";

/** @typedef {{ sheet: Sheet, popup: Popup, player: Player, open: (next: Next) => void }} Workbench */

/** Speech that is left is played from this long before it. */
const LEAD_IN_SECONDS = 0.6;
/** Submitting waits no longer than this for the last check. */
const REVIEW_PATIENCE_MS = 3_000;

export class Session {
  draft;
  /** @type {Copilot | null} */
  copilot = null;
  /** The text that a reminder was given for. Submitting it again overrules the reminder. */
  #remindedOf = /** @type {string | null} */ (null);
  /** The pass as another tab has left it. */
  #other = /** @type {Task | null} */ (null);
  #isBusy = false;
  #task;
  #bench;

  /**
   * @param {Task} task
   * @param {Workbench} bench
   */
  constructor(task, bench) {
    this.#task = task;
    this.#bench = bench;
    this.draft = new Draft(task, () => this.#showConflict());
    element("conflict", HTMLElement).hidden = true;
    say("clip-name", task.name);
    say("message", "");
    say("basis", "");
    bench.sheet.open(replay(this.draft.events));
    bench.player.open(task);
    this.#setHelp(task.mode === "live" || this.draft.events.some(({ type }) => type === "done"));
  }

  /** @param {boolean} isHelped */
  #setHelp(isHelped) {
    const { sheet, popup } = this.#bench;
    this.copilot = isHelped ? new Copilot(this.#task.pass, this.draft, sheet, popup) : null;
    this.copilot?.check();
    say("submit", this.#isBlind ? "First pass done" : "Submit");
    listKeys(isHelped);
  }

  get #isBlind() {
    return this.#task.mode === "blind_first" && !this.copilot;
  }

  /**
   * @param {Edit} edit
   * @param {Source} source
   */
  edited(edit, source) {
    this.draft.log({ type: "edit", ...edit, source });
    say("message", "");
    this.copilot?.follow();
    this.copilot?.check(source === "typed");
  }

  /** @param {1 | -1} direction */
  goToHighlight(direction) {
    const { sheet } = this.#bench;
    const { start } = sheet.selection;
    const ahead = direction > 0 ? sheet.highlights : sheet.highlights.toReversed();
    const highlight = ahead.find((mark) => (mark.start - start) * direction > 0) ?? ahead[0];
    if (!highlight) return say("message", "Nothing is highlighted.");
    sheet.select(highlight.start, highlight.end);
    this.copilot?.suggest(highlight);
  }

  makeGap() {
    const { sheet } = this.#bench;
    const { selection, text } = sheet;
    const span = selection.start < selection.end ? selection : (wordAt(text, selection.end) ?? selection);
    if (this.copilot) sheet.replace(span, /\S/.test([...text][span.start - 1] ?? "") ? " ?" : "?", "typed");
  }

  makePunctuation() {
    const { sheet } = this.#bench;
    const gap = sheet.gapAtCaret();
    if (gap) sheet.replace({ ...gap, start: toPoints([...sheet.text].slice(0, gap.start).join("").trimEnd()) }, "?", "typed");
  }

  /** @param {string} tag */
  markUnclear(tag) {
    const { sheet } = this.#bench;
    sheet.replace(sheet.gapAtCaret() ?? sheet.selection, tag, "typed");
  }

  /** @param {"submit" | "skip"} how */
  async finish(how) {
    if (this.#isBusy) return;
    const { box } = this.#bench.sheet;
    // What is typed between the request and the next clip would belong to neither.
    this.#isBusy = box.readOnly = true;
    try {
      if (how === "submit" && this.#isBlind) return await this.#endFirstPass();
      if (how === "submit" && (await this.#reminds())) return;
      this.copilot?.stop();
      this.#bench.open(await this.draft.finish(how));
    } catch (error) {
      const { status, message } = failure(error);
      say("message", status === 422 ? message : `Not sent. ${message} Your text is kept; try again.`, true);
      if (status === 409) this.#showConflict();
      if (status === 422) this.#goToGap();
    } finally {
      this.#isBusy = box.readOnly = false;
    }
  }

  async #endFirstPass() {
    this.draft.log({ type: "done" });
    await this.draft.save();
    this.#setHelp(true);
    await this.copilot?.review();
    say("message", "Help is on. Look over the highlights, then submit.");
  }

  /** Points out speech that is left, or else an empty text, once. */
  async #reminds() {
    const { sheet, player } = this.#bench;
    if (sheet.text === this.#remindedOf) return false;
    const patience = new Promise((resolve) => setTimeout(resolve, REVIEW_PATIENCE_MS, null));
    const left = (await Promise.race([this.copilot?.review(), patience]))?.speechLeft;
    if (!left && sheet.text.trim() !== "") return false;
    this.#remindedOf = sheet.text;
    this.draft.log({ type: "reminder" });
    const from = typeof left?.seconds === "number" ? ` from ${clock(left.seconds)}` : "";
    const reminder = left ? `There seems to be untranscribed speech${from}.` : "The transcript is empty.";
    say("message", `${reminder} Submit again to send it as it is.`, true);
    if (from) player.playFrom(left.seconds - LEAD_IN_SECONDS);
    return true;
  }

  #goToGap() {
    const { sheet } = this.#bench;
    const [gap] = sheet.possibleGaps();
    if (gap !== undefined) sheet.select(gap + 1);
  }

  async #showConflict() {
    /** @type {Task | null} */
    const other = await request(`/passes/${this.#task.pass}`).catch(() => null);
    if (!other) return;
    this.#other = other;
    say("other-text", replay(other.events));
    say("conflict-cause", other.isOpen ? "changed" : "finished");
    element("keep-mine", HTMLElement).hidden = !other.isOpen;
    element("conflict", HTMLElement).hidden = false;
  }

  /** @param {boolean} keepsMine */
  async resolveConflict(keepsMine) {
    const { sheet, open } = this.#bench;
    if (!this.#other) return;
    const mine = sheet.text;
    this.copilot?.stop();
    this.draft.discard();
    if (!this.#other.isOpen) return location.reload();
    open({ task: this.#other });
    if (keepsMine && mine !== sheet.text) sheet.replace({ start: 0, end: toPoints(sheet.text) }, mine, "typed");
  }
}
