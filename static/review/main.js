// The review screen: go from difference to difference, hear each, and decide.

/** @import { Site } from "./text.js" */
import { failure, request } from "../editor/api.js";
import { create, element, say } from "../editor/dom.js";
import { Reviewed } from "./text.js";

const { clip, stamp, queue, sites = "[]" } = element("review", HTMLElement).dataset;
const audio = element("audio", HTMLAudioElement);
const box = element("text", HTMLTextAreaElement);
const comment = element("comment", HTMLInputElement);
const versions = document.getElementById("versions");
const maySendBack = document.querySelector('[data-command="sendBack"]') !== null;
const draftKey = `htec-review-${clip}`;

const served = box.value;
let reviewed = Reviewed.fromServer(served, JSON.parse(sites));
let current = 0;
let stopAt = Infinity;
let isSending = false;

/**
 * The browser's storage may be off or full, and review goes on without it.
 * @template T
 * @param {(storage: Storage) => T} use
 */
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

function restore() {
  const draft = JSON.parse(stored((storage) => storage.getItem(draftKey)) ?? "null");
  if (!draft) return;
  if (draft.stamp === stamp && draft.sites.length === reviewed.sites.length) reviewed = new Reviewed(draft.text, draft.sites);
  else if (draft.text !== draft.served) reviewed.retype(draft.text);
  if (draft.stamp !== stamp && reviewed.text !== served) say("message", "This is your unsent text. The clip has changed since.");
  comment.value = draft.comment;
}

function keep() {
  stored((storage) => storage.setItem(draftKey, JSON.stringify({ ...reviewed, served, stamp, comment: comment.value })));
}

/**
 * @param {Site} site
 * @param {number} number
 */
function readingButton(site, number) {
  const { text, by } = site.readings[number];
  const isAlso = site.also?.includes(number);
  const words = text === "" ? create("em", "", "nothing") : create("bdi", "", text);
  const who = create("small", "", [...(isAlso ? ["right too"] : []), ...by].join(", "));
  const button = create("button", isAlso ? "also" : "", create("kbd", "", `${number + 1}`), words, who);
  button.ariaPressed = `${reviewed.at(site) === text}`;
  button.addEventListener("click", (event) => (event.shiftKey ? allow(number) : take(number)));
  return button;
}

function draw() {
  if (box.value !== reviewed.text) box.value = reviewed.text;
  let done = 0;
  const pieces = reviewed.sites.flatMap((site, place) => {
    const before = reviewed.text.slice(done, site.start);
    done = site.end;
    return [before, create("mark", place === current ? "current" : site.isSeen ? "seen" : "", reviewed.at(site))];
  });
  element("mirror", HTMLElement).replaceChildren(...pieces, `${reviewed.text.slice(done)}\n`);
  if (!versions) return;
  const site = reviewed.sites[current];
  say("place", site ? `Difference ${current + 1} of ${reviewed.sites.length}` : "No differences");
  const hadFocus = versions.contains(document.activeElement);
  element("readings", HTMLElement).replaceChildren(...(site?.readings.map((_, number) => readingButton(site, number)) ?? []));
  if (hadFocus) versions.focus({ preventScroll: true });
  for (const cell of versions.querySelectorAll("td[data-site]")) {
    cell.classList.toggle("current", cell.getAttribute("data-site") === `${current}`);
  }
}

/** @param {[number, number]} seconds */
function play([from, to]) {
  [audio.currentTime, stopAt] = [from, to];
  // Browsers refuse to play before the first key or click.
  audio.play().catch(() => {});
}

function hear() {
  play(reviewed.sites[current]?.seconds ?? [0, Infinity]);
}

function watch() {
  if (audio.currentTime >= stopAt) audio.pause();
  else if (!audio.paused) requestAnimationFrame(watch);
}

/** @param {number} place */
function go(place) {
  const left = reviewed.sites[current];
  if (left && place !== current) left.isSeen = true;
  current = Math.max(0, Math.min(place, reviewed.sites.length - 1));
  draw();
  versions?.querySelector("td.current")?.scrollIntoView({ block: "nearest", inline: "center" });
  if (current === place) hear();
}

/** @param {number} reading */
function take(reading) {
  const site = reviewed.sites[current];
  if (!site?.readings[reading]) return;
  reviewed.take(site, reading);
  keep();
  go(current + 1);
}

/** @param {number} reading */
function allow(reading) {
  const site = reviewed.sites[current];
  if (!site?.readings[reading] || site.readings[reading].text === reviewed.at(site)) return;
  const others = (site.also ?? []).filter((other) => other !== reading);
  site.also = site.also?.includes(reading) ? others : [...others, reading];
  keep();
  draw();
}

function leave() {
  location.assign(`next?queue=${queue}&after=${clip}`);
}

/** @param {object} action */
async function decide(action) {
  if (isSending) return;
  isSending = true;
  try {
    await request(location.pathname, { stamp, text: reviewed.text, comment: comment.value, ...action });
    stored((storage) => storage.removeItem(draftKey));
    leave();
  } catch (error) {
    isSending = false;
    say("message", failure(error).message);
  }
}

/** @type {Record<string, () => unknown>} */
const COMMANDS = {
  accept: () => decide({ action: "accept", alternatives: reviewed.alternatives() }),
  retire: () => decide({ action: "retire", reason: element("reason", HTMLSelectElement).value }),
  sendBack() {
    if (comment.value.trim() !== "") return decide({ action: "send_back" });
    say("message", "Say in a comment what needs another look.");
    return comment.focus();
  },
  skip: leave,
};

/** @type {Record<string, () => unknown>} */
const KEYS = {
  ArrowLeft: () => go(current - 1),
  ArrowRight: () => go(current + 1),
  " ": hear,
  p: () => (audio.paused || stopAt < Infinity ? play([0, Infinity]) : audio.pause()),
  b: () => comment.focus(),
  s: leave,
  e() {
    const { start = box.value.length, end = start } = reviewed.sites[current] ?? {};
    box.focus();
    box.setSelectionRange(start, end);
  },
};

/**
 * @param {KeyboardEvent} event
 * @returns {(() => unknown) | undefined}
 */
function commandFor({ key, code, ctrlKey, metaKey, altKey, shiftKey, repeat, isComposing, target }) {
  if (isComposing) return undefined;
  // A key that is held down must not accept one clip after another.
  if (key === "Enter" && (ctrlKey || metaKey)) return repeat ? undefined : COMMANDS.accept;
  if (key === "Enter" && target === comment && maySendBack) return COMMANDS.sendBack;
  if (key === "Escape") return () => (versions ? versions.focus() : box.blur());
  const isControl = target instanceof Element && target.matches(key === " " ? ":not(body, #versions, .aligned)" : "textarea, input, select, audio");
  if (isControl || ctrlKey || metaKey || altKey) return undefined;
  const digit = code.match(/^(?:Digit|Numpad)([1-9])$/)?.[1];
  if (digit) return () => (shiftKey ? allow : take)(Number(digit) - 1);
  return KEYS[key.length === 1 ? key.toLowerCase() : key];
}

document.addEventListener("keydown", (event) => {
  const command = commandFor(event);
  if (command) event.preventDefault();
  command?.();
});
document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  if (target.dataset.site) go(Number(target.dataset.site));
  COMMANDS[target.dataset.command ?? ""]?.();
});
box.addEventListener("input", () => {
  reviewed.retype(box.value, reviewed.sites[current]);
  keep();
  draw();
});
comment.addEventListener("input", keep);
audio.addEventListener("play", watch);
audio.addEventListener("pause", () => (stopAt = Infinity));

restore();
(versions ?? box).focus({ preventScroll: true });
go(0);
