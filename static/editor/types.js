// The shapes that the editor and the server exchange. Their offsets count code points, and their
// times are seconds from the start of the clip.

/** @typedef {{ start: number, end: number }} Span */
/** @typedef {{ from: number, to: number }} Stretch */
/** @typedef {"K" | "D" | "S" | "KL" | "KR" | "SL" | "SR"} Label */
/** @typedef {Span & { label: Label, kind: "doubt" | "spelling" | "style" }} Shown */
/** @typedef {Shown & { probability: number, rule: string | null, fix: string | null, seconds: Stretch | null }} Highlight */
/** @typedef {"typed" | "pasted" | "suggestion" | "fill" | "style" | "draft" | "redecoded" | "variant"} Source */
/** @typedef {Span & { text: string }} Edit */

/**
 * @typedef {(Edit & { type: "edit", source: Source })
 *   | { type: "highlights", shown: Shown[] }
 *   | { type: "offer" | "suggestions", start: number, candidates: string[] }
 *   | (Span & { type: "dismiss" | "confirm" })
 *   | { type: "played", from: number, to: number }
 *   | { type: "done" | "reminder" }} Action
 */
/** @typedef {Action & { at: number }} LogEvent */

/** @typedef {{ author: string, isByAnnotator: boolean, text: string }} Comment */
/** @typedef {{ text: string, differs: boolean, seconds: [number, number] | null }} Part */
/** @typedef {{ summary: string, typed: Part[], wanted: Part[] }} Feedback */
/** @typedef {{ language: string, gap: string, unclear: string, tags: { text: string, meaning: string }[] }} Style */

/**
 * @typedef {object} Task
 * @property {number} pass
 * @property {string} started
 * @property {boolean} isOpen
 * @property {boolean} isRework
 * @property {"live" | "blind_first" | "off" | "draft"} mode
 * @property {LogEvent[]} events
 * @property {Comment[]} comments
 * @property {Part[][]} variants
 * @property {number} clip
 * @property {string} name
 * @property {number} seconds
 * @property {number} offset where the clip starts in its recording
 * @property {Stretch} context
 * @property {(Stretch & { speaker: string | null, text: string | null })[]} neighbours
 * @property {number} channels
 * @property {number | null} channel
 * @property {string | null} speaker
 * @property {string[]} speakers
 * @property {Style} style
 */
/** @typedef {{ task: Task | null, reserved?: boolean, reason?: string | null, feedback?: Feedback | null }} Next */

/**
 * @typedef {object} Review
 * @property {Highlight[]} flags
 * @property {{ seconds: number | null } | null} speechLeft
 * @property {"audio" | "recognizer_text" | "text" | "style"} basis
 * @property {boolean} audioPending
 */

export {};
