// What each key and button does to the clip at hand.

/** @import { Session, Workbench } from "./session.js" */
/** @import { Highlight } from "./types.js" */
import { askReport, findAndReplace, leaveComment } from "./dialogs.js";
import { say } from "./dom.js";
import { addOverlap, setSpeaker } from "./segment.js";
import { toPoints } from "./text.js";
import { advanceTour, endTour } from "./tour.js";

const JUMP_SECONDS = 2;
const NUDGE_SECONDS = 0.1;
const LOOP_SECONDS = 3;
/** A highlight is replayed with this much of its neighbours. */
const AROUND_SECONDS = 0.4;

/** A held key, such as a pedal, repeats only these. */
export const REPEATABLE = ["back", "forward", "nudgeBack", "nudgeForward"];

/**
 * @param {Session} session
 * @param {Workbench} bench
 * @returns {Record<string, () => unknown>}
 */
export function commands(session, bench) {
  const [{ sheet, popup, player, guide }, { task }] = [bench, session];
  const words = () => (sheet.selectedText ? sheet.selection : (sheet.wordAtCaret() ?? sheet.selection));
  /**
   * Acts on the highlight at the caret, or else the last one before it, which typing has just left behind.
   * @param {(highlight: Highlight) => unknown} act
   */
  const atHighlight = (act) => () => {
    const highlight = sheet.highlightAtCaret() ?? sheet.highlights.findLast(({ end }) => end <= sheet.caret) ?? sheet.highlights[0];
    return highlight ? act(highlight) : say("message", "Nothing is highlighted.");
  };
  const explain = atHighlight((highlight) => {
    if (highlight !== sheet.highlightAtCaret()) sheet.select(highlight.start, highlight.end);
    return session.copilot?.explain(highlight);
  });
  const boundary = (/** @type {string} */ change, /** @type {string} */ done) => () => session.recut({ change, at: player.time, caret: sheet.caret }, done);
  return {
    play: () => player.toggle(),
    playHeld: () => player.play(),
    restart: () => player.playFrom(0),
    back: () => player.jump(-JUMP_SECONDS),
    forward: () => player.jump(JUMP_SECONDS),
    nudgeBack: () => player.jump(-NUDGE_SECONDS),
    nudgeForward: () => player.jump(NUDGE_SECONDS),
    slower: () => player.changeSpeed(-1),
    faster: () => player.changeSpeed(1),
    softer: () => player.changeGain(-1),
    louder: () => player.changeGain(1),
    zoomIn: () => player.waveform.zoom(2),
    zoomOut: () => player.waveform.zoom(1 / 2),
    channel: () => player.nextChannel(),
    context: () => player.toggleContext(),
    playWord: () => session.playSpan(words()),
    replay: () => {
      if (sheet.gapAtCaret() || session.correction || sheet.highlights.length === 0) return session.playSpan(words(), AROUND_SECONDS);
      return atHighlight(({ seconds }) => (seconds ? player.playFrom(seconds.from - AROUND_SECONDS, seconds.to + AROUND_SECONDS) : player.playFrom(0)))();
    },
    loop: async () => {
      const from = Math.max(0, Math.min(player.time, task.seconds) - LOOP_SECONDS);
      if (player.looped) player.loop(null);
      else player.loop(sheet.selectedText ? await session.timesOf(sheet.selection) : { from, to: from + LOOP_SECONDS });
    },

    nextHighlight: () => session.goToHighlight(1),
    previousHighlight: () => session.goToHighlight(-1),
    explain: () => {
      const [gap, word] = [sheet.gapAtCaret(), sheet.wordAtCaret()];
      if (gap) return session.copilot?.offer(gap);
      return session.correction && word && sheet.highlightAtCaret()?.kind !== "style" ? session.correction.offer(word) : explain();
    },
    take: () => (popup.isOpen ? popup.take() : atHighlight((highlight) => session.copilot?.take(highlight))()),
    dismiss: atHighlight((highlight) => session.copilot?.dismiss(highlight)),
    makeGap: () => (session.copilot ? sheet.insert(words(), sheet.gap) : say("message", "This pass has no help, so nothing fills a gap.")),
    makePunctuation: () => {
      const gap = sheet.gapAtCaret();
      if (gap) sheet.replace({ ...gap, start: toPoints(sheet.slice({ start: 0, end: gap.start }).trimEnd()) }, "?", "typed");
    },
    markUnclear: () => sheet.insert(sheet.gapAtCaret() ?? sheet.selection, task.style.unclear),
    ...Object.fromEntries(task.style.tags.map(({ text }, n) => [`tag${n}`, () => sheet.insert(sheet.selection, text)])),
    replace: () => findAndReplace(task.pass, sheet),

    submit: () => session.submit(),
    skip: () => session.skip(),
    report: async () => {
      const report = await askReport();
      if (report) await session.skip(report);
    },
    comment: () => leaveComment(task.pass),
    keepMine: () => session.resolveConflict(true),
    takeOther: () => session.resolveConflict(false),
    help: () => guide.open(),
    tour: advanceTour,
    endTour,

    speaker: () => setSpeaker(task),
    overlap: () => addOverlap(session, bench),
    split: boundary("split", "Split. The second part comes after this one."),
    moveStart: boundary("move_start", "The start has moved."),
    moveEnd: boundary("move_end", "The end has moved."),
    mergeNext: boundary("merge_next", "Merged with the next segment."),
  };
}
