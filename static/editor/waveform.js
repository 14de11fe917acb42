// Draws the sound with its highlights, loop and playhead, and takes clicks, drags and the wheel.

/** @import { Stretch } from "./types.js" */
import { element } from "./dom.js";

const PEAKS_A_SECOND = 100;
const BAR_PIXELS = 3;
const RULER_PIXELS = 16;
const MARK_PIXELS = 5;
const DRAG_PIXELS = 4;
/** A longer clip opens zoomed in to this. */
const WIDEST_AT_FIRST_SECONDS = 45;
const NARROWEST_SECONDS = 1;
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300];

/** @param {number} seconds */
export function clock(seconds) {
  const tenths = Math.round(Math.max(0, seconds) * 10);
  const [hours, minutes] = [Math.floor(tenths / 36_000), Math.floor(tenths / 600) % 60];
  const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

export class Waveform {
  /** @type {Stretch[]} */
  marks = [];
  /** @type {Stretch | null} */
  loop = null;
  #canvas = element("waveform", HTMLCanvasElement);
  /** @type {Uint8Array} */
  #peaks = new Uint8Array();
  #loudest = 1;
  /** What there is to hear, and the part of it on screen. */
  #whole = { from: 0, to: 1 };
  #view = this.#whole;
  #clip = { seconds: 1, offset: 0, borders: /** @type {number[]} */ ([]) };
  #playhead = 0;
  /** It fades what is still to come. Moving it costs far less than drawing the sound again. */
  #veil = element("playhead", HTMLElement);
  #width = 0;
  #isDrawDue = false;

  /** @param {{ click: (seconds: number) => void, drag: (stretch: Stretch) => void }} on */
  constructor(on) {
    const canvas = this.#canvas;
    new ResizeObserver(() => {
      this.#width = canvas.clientWidth;
      this.draw();
    }).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
    // The caret stays in the text.
    canvas.addEventListener("mousedown", (event) => event.preventDefault());
    canvas.addEventListener("pointerdown", ({ offsetX: first, pointerId }) => {
      const start = this.#timeAt(first);
      const dragged = (/** @type {number} */ x) =>
        Math.abs(x - first) < DRAG_PIXELS ? null : { from: Math.min(start, this.#timeAt(x)), to: Math.max(start, this.#timeAt(x)) };
      canvas.setPointerCapture(pointerId);
      canvas.onpointermove = ({ offsetX }) => {
        this.loop = dragged(offsetX);
        this.draw();
      };
      canvas.onlostpointercapture = () => (canvas.onpointermove = canvas.onpointerup = null);
      canvas.onpointerup = ({ offsetX }) => {
        const stretch = dragged(offsetX);
        return stretch ? on.drag(stretch) : on.click(start);
      };
    });
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const { from, to } = this.#view;
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.#look(from + ((to - from) * event.deltaX) / this.#width, to - from);
      else this.zoom(2 ** (-event.deltaY / 300), this.#timeAt(event.offsetX));
    }, { passive: false });
  }

  /**
   * @param {Stretch} whole
   * @param {{ seconds: number, offset: number, borders: number[] }} clip `borders` are those of its neighbours
   */
  open(whole, clip) {
    [this.#whole, this.#clip, this.#peaks] = [whole, clip, new Uint8Array()];
    this.#look(whole.from, WIDEST_AT_FIRST_SECONDS);
  }

  /** @param {Uint8Array} peaks */
  set peaks(peaks) {
    [this.#peaks, this.#loudest] = [peaks, peaks.reduce((a, b) => Math.max(a, b), 1)];
    this.draw();
  }

  /**
   * Turns the page when the playhead leaves the view.
   * @param {number} seconds
   */
  follow(seconds) {
    const { from, to } = this.#view;
    this.#playhead = seconds;
    if (seconds < from || seconds > to) this.#look(seconds - (to - from) / 10, to - from);
    else this.#placePlayhead();
  }

  #placePlayhead() {
    this.#veil.style.translate = `${Math.round(Math.max(-2, Math.min(this.#xOf(this.#playhead), this.#width - 2)))}px`;
  }

  /**
   * @param {number} factor
   * @param {number} [around]
   */
  zoom(factor, around = this.#playhead) {
    const { from, to } = this.#view;
    const length = Math.max(NARROWEST_SECONDS, (to - from) / factor);
    this.#look(around - ((around - from) * length) / (to - from), length);
  }

  /**
   * @param {number} from
   * @param {number} length
   */
  #look(from, length) {
    const whole = this.#whole;
    const start = Math.max(whole.from, Math.min(from, whole.to - length));
    this.#view = { from: start, to: Math.min(whole.to, start + length) };
    this.draw();
  }

  /** @param {number} x */
  #timeAt(x) {
    const { from, to } = this.#view;
    return from + (to - from) * Math.max(0, Math.min(1, x / this.#width));
  }

  /** @param {number} seconds */
  #xOf(seconds) {
    const { from, to } = this.#view;
    return ((seconds - from) / (to - from)) * this.#width;
  }

  /** However often it is called, it paints once a frame. */
  draw() {
    if (!this.#isDrawDue) requestAnimationFrame(() => this.#paint());
    this.#isDrawDue = true;
  }

  #paint() {
    this.#isDrawDue = false;
    const [canvas, pen] = [this.#canvas, this.#canvas.getContext("2d")];
    const [width, full] = [this.#width, canvas.clientHeight];
    if (!pen || width === 0) return;
    [canvas.width, canvas.height] = [width * devicePixelRatio, full * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    // The style sheet lends three of the canvas's own properties, since only those resolve light and dark.
    const { color: accent, caretColor: soft, textDecorationColor: warning } = getComputedStyle(canvas);
    const { from, to } = this.#view;
    const [height, xOf] = [full - RULER_PIXELS, this.#xOf.bind(this)];
    /** @type {(colour: string, alpha: number, ...box: [number, number, number, number]) => void} */
    const paint = (colour, alpha, ...box) => {
      [pen.fillStyle, pen.globalAlpha] = [colour, alpha];
      pen.fillRect(...box);
    };
    if (this.loop) paint(accent, 0.16, xOf(this.loop.from), 0, xOf(this.loop.to) - xOf(this.loop.from), height);
    let reached = -Infinity;
    for (const mark of this.marks) {
      // Neighbouring words overlap in time, and would be tinted twice.
      const left = Math.max(reached, xOf(mark.from));
      const length = (reached = Math.max(left, xOf(mark.to))) - left;
      paint(warning, 0.16, left, 0, length, height);
      paint(warning, 1, left, 0, length, MARK_PIXELS - 2);
    }
    const peakAt = (/** @type {number} */ x) => Math.floor((this.#timeAt(x) - this.#whole.from) * PEAKS_A_SECOND);
    for (let x = 0; x < width; x += BAR_PIXELS) {
      const peak = this.#peaks.subarray(peakAt(x), peakAt(x + BAR_PIXELS) + 1).reduce((a, b) => Math.max(a, b), 0);
      const [bar, time] = [Math.max(1, (peak / this.#loudest) ** 1.4 * (height - 2 * MARK_PIXELS)), this.#timeAt(x)];
      const isOwn = time >= 0 && time <= this.#clip.seconds;
      paint(isOwn ? accent : soft, isOwn ? 1 : 0.45, x, (height - bar) / 2, BAR_PIXELS - 1, bar);
    }
    for (const border of this.#clip.borders) paint(soft, 0.9, xOf(border), 0, 1, height);
    const tick = TICK_SECONDS.find((seconds) => xOf(from + seconds) > 80) ?? 600;
    pen.font = "11px system-ui";
    for (let n = Math.ceil((from + this.#clip.offset) / tick); n * tick < to + this.#clip.offset; n++) {
      const x = xOf(n * tick - this.#clip.offset);
      paint(soft, 1, x, height + 2, 1, 6);
      if (x < width - 48) pen.fillText(clock(n * tick).replace(/\.0$/, ""), x + 4, full - 3);
    }
    this.#placePlayhead();
  }
}
