// Starts the editor, fetches its tasks, and routes keys and buttons to commands.

/** @import { Next } from "./types.js" */
import { failure, request } from "./api.js";
import { element, say } from "./dom.js";
import { commandFor, keyName } from "./keys.js";
import { Player } from "./player.js";
import { Popup } from "./popup.js";
import { Session } from "./session.js";
import { Sheet } from "./sheet.js";

const JUMP_SECONDS = 2;
const LOOK_AGAIN_MS = 10_000;

const editor = element("editor", HTMLElement);
const popup = new Popup();
const player = new Player();
const sheet = new Sheet((edit, source) => session?.edited(edit, source));
/** @type {Session | null} */
let session = null;

/** @type {Record<string, () => unknown>} */
const COMMANDS = {
  play: () => player.toggle(),
  back: () => player.jump(-JUMP_SECONDS),
  forward: () => player.jump(JUMP_SECONDS),
  slower: () => player.changeSpeed(-1),
  faster: () => player.changeSpeed(1),
  submit: () => session?.finish("submit"),
  skip: () => session?.finish("skip"),
  nextHighlight: () => session?.goToHighlight(1),
  previousHighlight: () => session?.goToHighlight(-1),
  makeGap: () => session?.makeGap(),
  makePunctuation: () => session?.makePunctuation(),
  markUnclear: () => session?.markUnclear(editor.dataset.unclear ?? ""),
  keepMine: () => session?.resolveConflict(true),
  takeOther: () => session?.resolveConflict(false),
};

/** @type {Record<string, () => unknown>} */
const POPUP_KEYS = {
  Enter: () => popup.take(),
  Tab: () => popup.take(),
  ArrowDown: () => popup.move(1),
  ArrowUp: () => popup.move(-1),
  Esc: () => popup.close(),
  ...Object.fromEntries([1, 2, 3, 4, 5].map((n) => [`Alt+${n}`, () => popup.take(n - 1)])),
};

/** @param {string} reason */
function wait(reason) {
  session = null;
  player.stop();
  editor.hidden = true;
  element("idle", HTMLElement).hidden = false;
  say("idle", reason);
  setTimeout(fetchTask, LOOK_AGAIN_MS);
}

/** @param {Next} next */
function open({ task, reserved }) {
  if (!task) {
    const reserve = "The remaining clips are reserved by others. One may come back; this page keeps looking.";
    return wait(reserved ? reserve : "All done: there are no clips left for you.");
  }
  editor.hidden = false;
  element("idle", HTMLElement).hidden = true;
  session = new Session(task, { sheet, popup, player, open });
}

async function fetchTask() {
  try {
    open(await request(`/projects/${editor.dataset.project}/next`, {}));
  } catch (error) {
    wait(failure(error).message);
  }
}

document.addEventListener("keydown", (event) => {
  if (!session || event.isComposing) return;
  const name = keyName(event);
  const run = (popup.isOpen ? POPUP_KEYS[name] : undefined) ?? COMMANDS[commandFor(name) ?? ""];
  if (!run) return;
  event.preventDefault();
  // A held key, such as a pedal, repeats only what is harmless to repeat.
  if (!event.repeat || /^(Arrow|F1$|F2$)/.test(name)) run();
});

for (const button of editor.querySelectorAll("button")) {
  button.addEventListener("click", () => {
    sheet.box.focus();
    COMMANDS[button.dataset.command ?? ""]?.();
  });
}

document.addEventListener("selectionchange", () => session?.copilot?.follow());
sheet.box.addEventListener("compositionend", () => session?.copilot?.check());
sheet.box.addEventListener("click", () => {
  const highlight = sheet.highlightAtCaret();
  if (highlight) session?.copilot?.suggest(highlight);
});

document.addEventListener("visibilitychange", () => session?.draft.save());
window.addEventListener("online", () => session?.draft.save());
window.addEventListener("beforeunload", (event) => {
  session?.draft.save();
  if (session?.draft.isAtRisk) event.preventDefault();
});
// A page that comes back from the browser's cache may be behind the server.
window.addEventListener("pageshow", (event) => event.persisted && location.reload());

fetchTask();
