// The shapes that the editor and the server exchange. Their offsets count code points.

/** @typedef {"K" | "D" | "S" | "KL" | "KR" | "SL" | "SR"} Label */
/** @typedef {{ start: number, end: number, label: Label }} Highlight */
/** @typedef {"typed" | "pasted" | "suggestion" | "fill"} Source */
/** @typedef {{ start: number, end: number, text: string }} Edit */

/**
 * @typedef {(Edit & { type: "edit", source: Source })
 *   | { type: "highlights", shown: Highlight[] }
 *   | { type: "offer" | "suggestions", start: number, candidates: string[] }
 *   | { type: "done" | "reminder" }} Action
 */
/** @typedef {Action & { at: number }} LogEvent */

/**
 * @typedef {object} Task
 * @property {number} pass
 * @property {string} started
 * @property {boolean} isOpen
 * @property {string} name
 * @property {number} seconds
 * @property {"live" | "blind_first" | "off"} mode
 * @property {LogEvent[]} events
 */
/** @typedef {{ task: Task | null, reserved?: boolean }} Next */

/**
 * @typedef {object} Review
 * @property {Highlight[]} flags
 * @property {{ seconds: number | null } | null} speechLeft
 * @property {"audio" | "recognizer_text" | "text"} basis
 * @property {boolean} audioPending
 */

export {};
