// A clip as part of a long recording: its neighbours, its speaker, and moving its bounds.

/** @import { Session, Workbench } from "./session.js" */
/** @import { Task } from "./types.js" */
import { request } from "./api.js";
import { ask } from "./dialogs.js";
import { create, element, say } from "./dom.js";
import { keyFor } from "./keys.js";

/** A clip that is a whole recording shows these tools only if it is longer than this. */
const SHORT_CLIP_SECONDS = 30;
const WORDS_OF_CONTEXT = 18;

/** @param {Task} task */
export function showSegment({ seconds, context, neighbours, speaker }) {
  element("segment-tools", HTMLElement).hidden = context.to - context.from <= seconds && seconds <= SHORT_CLIP_SECONDS;
  say("speaker", speaker ? `Speaker: ${speaker}` : "Set the speaker");
  const written = neighbours.filter(({ text }) => text?.trim());
  for (const [id, neighbour] of /** @type {const} */ ([["before", written.findLast(({ from }) => from < 0)], ["after", written.find(({ from }) => from >= 0)]])) {
    const words = neighbour?.text?.trim().split(/\s+/) ?? [];
    const more = words.length > WORDS_OF_CONTEXT ? "…" : "";
    const text = id === "before" ? `${more}${words.slice(-WORDS_OF_CONTEXT).join(" ")}` : `${words.slice(0, WORDS_OF_CONTEXT).join(" ")}${more}`;
    const name = neighbour?.speaker ? [create("b", "", create("bdi", "", neighbour.speaker), ": ")] : [];
    element(id, HTMLElement).replaceChildren(...(neighbour ? [create("span", "unseen", `The segment ${id}: `), ...name, text] : []));
  }
}

/**
 * @param {Task} task
 * @param {string} title
 * @param {string} name
 * @returns {Promise<string | null>}
 */
async function askSpeaker({ speakers }, title, name) {
  const field = element("speaker-name", HTMLInputElement);
  element("speakers", HTMLElement).replaceChildren(...speakers.map((speaker) => new Option(speaker)));
  say("speaker-title", title);
  field.value = name;
  const answer = ask("speaker-dialog");
  field.select();
  return (await answer) === "ok" ? field.value : null;
}

/** @param {Task} task */
export async function setSpeaker(task) {
  const speaker = await askSpeaker(task, "Who speaks in this segment?", task.speaker ?? "");
  if (speaker === null) return;
  showSegment(Object.assign(task, await request(`/passes/${task.pass}/speaker`, { speaker })));
}

/**
 * @param {Session} session
 * @param {Workbench} bench
 */
export async function addOverlap(session, { player }) {
  const stretch = player.looped;
  if (!stretch) return say("message", `First mark where they speak: drag over the waveform, or loop a selection with ${keyFor("loop")}.`, true);
  const speaker = await askSpeaker(session.task, "Who else speaks in the looped part?", "");
  if (speaker !== null) await session.recut({ change: "overlap", ...stretch, speaker }, `The segment of ${speaker} comes after this one.`);
}
