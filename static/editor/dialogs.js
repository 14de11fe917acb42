// The small dialogs. Each opens by a key, closes by Enter or Esc, and gives the caret back.

/** @import { Sheet } from "./sheet.js" */
/** @import { Comment, Feedback, Part, Span } from "./types.js" */
import { failure, request } from "./api.js";
import { create, element, plural, say } from "./dom.js";

/**
 * @param {string} id
 * @returns {Promise<string>} the value of the button that closed it
 */
export function ask(id) {
  const dialog = element(id, HTMLDialogElement);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

/** @returns {Promise<string | undefined>} */
export async function askReport() {
  if ((await ask("report-dialog")) !== "ok") return undefined;
  return [...element("report-dialog", HTMLElement).querySelectorAll("input")].find(({ checked }) => checked)?.value;
}

/** @param {Comment[]} comments */
export function showComments(comments) {
  const notice = (/** @type {Comment} */ { author, isByAnnotator, text }) =>
    create("p", isByAnnotator ? "notice good" : "notice", create("b", "", create("bdi", "", isByAnnotator ? "Your comment" : author), ": "), create("bdi", "", text));
  element("comments", HTMLElement).replaceChildren(...comments.map(notice));
}

/**
 * A comment that fails stays in its field for the next try.
 * @param {number} pass
 */
export async function leaveComment(pass) {
  const field = element("comment", HTMLInputElement);
  if ((await ask("comment-dialog")) !== "ok") return;
  showComments(await request(`/passes/${pass}/comments`, { text: field.value }));
  field.value = "";
}

/**
 * @param {number} pass
 * @param {Sheet} sheet
 */
export async function findAndReplace(pass, sheet) {
  const [phrase, replacement] = [element("phrase", HTMLInputElement), element("replacement", HTMLInputElement)];
  /**
   * @param {string | null} by
   * @returns {Promise<{ here: Span[], elsewhere: number, segments: number }>}
   */
  const find = (by) => request(`/passes/${pass}/replace`, { text: sheet.text, phrase: phrase.value, replacement: by });
  const where = (/** @type {Awaited<ReturnType<find>>} */ { here, elsewhere, segments }) =>
    `${plural(here.length, "place")} here${elsewhere ? `, and ${elsewhere} in ${plural(segments, "segment")} that you submitted` : ""}.`;
  const count = async () => {
    const asked = phrase.value;
    const found = asked.trim() ? await find(null).then(where, (error) => failure(error).message) : "";
    if (asked === phrase.value) say("found", found);
  };
  phrase.value = sheet.selectedText.trim() || phrase.value;
  phrase.oninput = count;
  count();
  const answer = ask("replace-dialog");
  phrase.select();
  if ((await answer) !== "ok") return;
  const [text, found] = [sheet.text, await find(replacement.value)];
  if (text !== sheet.text) found.here = (await find(null)).here;
  sheet.rewrite(found.here.map((span) => ({ ...span, text: replacement.value })), "typed");
  say("message", `Replaced: ${where(found)}`);
}

/** @param {Feedback} feedback */
export function showFeedback({ summary, typed, wanted }) {
  const marked = (/** @type {Part[]} */ parts, /** @type {string} */ tag) => parts.map(({ text, differs }) => (differs ? create(tag, "", text) : text));
  say("feedback-summary", summary);
  element("feedback-typed", HTMLElement).replaceChildren(...marked(typed, "del"));
  element("feedback-wanted", HTMLElement).replaceChildren(...marked(wanted, "ins"));
  return ask("feedback-dialog");
}
