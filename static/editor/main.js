// Starts the editor, fetches its tasks, and routes keys and buttons to commands.

/** @import { Next } from "./types.js" */
import { failure, request } from "./api.js";
import { REPEATABLE, commands } from "./commands.js";
import { showFeedback } from "./dialogs.js";
import { element, say } from "./dom.js";
import { Guide } from "./guide.js";
import { commandFor, keyName } from "./keys.js";
import { Player } from "./player.js";
import { Popup } from "./popup.js";
import { expansionOf, preferences } from "./preferences.js";
import { Session } from "./session.js";
import { Sheet } from "./sheet.js";
import { startTour } from "./tour.js";

const LOOK_AGAIN_MS = 10_000;

const editor = element("editor", HTMLElement);
const [popup, player, guide] = [new Popup(), new Player(), new Guide()];
const sheet = new Sheet((edit, source) => session?.edited(edit, source), expansionOf);
const bench = { sheet, popup, player, guide, open };
/** @type {Session | null} */
let session = null;
let lookAgain = 0;
/** The key that plays for as long as it is held. */
let pedal = "";

/** @type {Record<string, () => unknown>} */
const POPUP_KEYS = {
  Enter: () => popup.take(),
  Tab: () => popup.take(),
  ArrowDown: () => popup.move(1),
  ArrowUp: () => popup.move(-1),
  Esc: () => popup.close(),
};

/** @param {string | null} reason why there is no task, if there is none */
function setIdle(reason) {
  clearTimeout(lookAgain);
  editor.hidden = reason !== null;
  element("idle", HTMLElement).hidden = reason === null;
  if (reason === null) return;
  say("idle-reason", reason);
  lookAgain = window.setTimeout(fetchTask, LOOK_AGAIN_MS);
}

/** @param {Next} next */
function open({ task, reserved, reason, feedback }) {
  session?.close();
  session = null;
  player.stop();
  if (feedback) return void showFeedback(feedback).then(() => open({ task, reserved, reason }));
  const reserve = "The remaining clips are reserved by others. One may come back; this page keeps looking.";
  setIdle(task ? null : (reason ?? (reserved ? reserve : "All done: there are no clips left for you.")));
  if (task) session = new Session(task, bench);
}

async function fetchTask() {
  try {
    /** @type {Next} */
    const next = await request(`/projects/${editor.dataset.project}/next`, {});
    if (!session) open(next);
  } catch (error) {
    if (!session) setIdle(failure(error).message);
  }
}

async function reopen() {
  sheet.box.readOnly = true;
  try {
    await session?.setAside();
    open(await request(`/projects/${editor.dataset.project}/reopen`, {}));
  } catch (error) {
    say(session ? "message" : "idle-reason", failure(error).message, true);
  } finally {
    sheet.box.readOnly = false;
  }
}

/** @param {string} command */
function run(command) {
  if (command === "reopen") return reopen();
  return session?.attempt(commands(session, bench)[command] ?? (() => {}));
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing || document.querySelector("dialog[open]")) return;
  const name = keyName(event);
  const [command, choice] = [commandFor(name), Number(name.match(/^Alt\+([1-9])$/)?.[1]) - 1];
  if (popup.isOpen && POPUP_KEYS[name]) {
    if (!event.repeat || name.startsWith("Arrow")) POPUP_KEYS[name]();
  } else if (choice >= 0 && (popup.isOpen || session?.variants.exist)) {
    (popup.isOpen ? popup : session?.variants)?.take(choice);
  } else if (command) {
    if (command === "playHeld") pedal = event.code;
    if (!event.repeat || REPEATABLE.includes(command)) run(command);
  } else return;
  event.preventDefault();
});

function releasePedal() {
  if (pedal) player.pause();
  pedal = "";
}
document.addEventListener("keyup", ({ code }) => code === pedal && releasePedal());
window.addEventListener("blur", releasePedal);

for (const button of document.querySelectorAll("button")) {
  const { command } = button.dataset;
  if (!command) continue;
  button.addEventListener("click", () => {
    sheet.box.focus();
    run(command);
  });
}

document.addEventListener("selectionchange", () => session?.copilot?.follow());
sheet.box.addEventListener("compositionend", () => session?.copilot?.check());
sheet.box.addEventListener("click", ({ altKey, detail }) => {
  if (altKey || detail === 2) run("playWord");
  else if (!sheet.selectedText && (sheet.highlightAtCaret() || (session?.correction && sheet.wordAtCaret()))) run("explain");
});

document.addEventListener("visibilitychange", () => session?.draft.save());
window.addEventListener("online", () => session?.draft.save());
window.addEventListener("beforeunload", (event) => {
  session?.draft.save();
  if (session?.draft.isAtRisk) event.preventDefault();
});
// A page that comes back from the browser's cache may be behind the server.
window.addEventListener("pageshow", (event) => event.persisted && location.reload());

if (!preferences.hasSeenTour) startTour();
fetchTask();
