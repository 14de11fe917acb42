// Plays the clip, and draws its waveform.

/** @import { Task } from "./types.js" */
import { request } from "./api.js";
import { element, say } from "./dom.js";

const SPEEDS = [0.5, 0.65, 0.8, 1, 1.25, 1.5, 2];
/** After a pause, play goes on from a little earlier, so that no word is cut. */
const REWIND_SECONDS = 0.7;
const BAR_PIXELS = 3;

/** @param {number} seconds */
export function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

export class Player {
  #audio = element("audio", HTMLAudioElement);
  #canvas = element("waveform", HTMLCanvasElement);
  /** @type {number[]} */
  #peaks = [];
  #seconds = 0;
  #pass = 0;

  constructor() {
    const animate = () => {
      this.#draw();
      if (!this.#audio.paused) requestAnimationFrame(animate);
    };
    this.#audio.addEventListener("play", animate);
    this.#audio.addEventListener("seeking", () => this.#draw());
    this.#audio.addEventListener("error", () => say("message", "The audio did not load. Press play to try again.", true));
    new ResizeObserver(() => this.#draw()).observe(this.#canvas);
    this.#canvas.addEventListener("mousedown", (event) => {
      event.preventDefault();
      this.playFrom((event.offsetX / this.#canvas.clientWidth) * this.#seconds);
    });
  }

  /** @param {Task} task */
  async open({ clip: pass, seconds }) {
    [this.#pass, this.#seconds, this.#peaks] = [pass, seconds, []];
    this.#audio.src = `/clips/${pass}/audio`;
    this.#play();
    /** @type {number[]} */
    const peaks = await request(`/passes/${pass}/peaks`).catch(() => []);
    if (pass === this.#pass) this.#peaks = peaks;
    this.#draw();
  }

  stop() {
    this.#audio.pause();
  }

  toggle() {
    if (this.#audio.paused) return this.#play();
    this.#audio.pause();
    this.jump(-REWIND_SECONDS);
  }

  /** @param {number} seconds */
  playFrom(seconds) {
    this.#audio.currentTime = Math.max(0, seconds);
    this.#play();
  }

  /** @param {number} seconds */
  jump(seconds) {
    const hadEnded = this.#audio.ended;
    this.#audio.currentTime = Math.max(0, this.#audio.currentTime + seconds);
    if (hadEnded && seconds < 0) this.#play();
  }

  /** @param {number} step */
  changeSpeed(step) {
    const speed = SPEEDS[SPEEDS.indexOf(this.#audio.playbackRate) + step] ?? this.#audio.playbackRate;
    this.#audio.playbackRate = this.#audio.defaultPlaybackRate = speed;
    say("speed", `${speed}×`);
  }

  #play() {
    if (this.#audio.error) this.#audio.load();
    // Browsers refuse to play before the first key or click; the button then still says "Play".
    this.#audio.play().catch(() => {});
  }

  #draw() {
    const { currentTime, paused } = this.#audio;
    say("play", paused ? "Play" : "Pause");
    say("time", `${clock(currentTime)} / ${clock(this.#seconds)}`);
    const [canvas, pen] = [this.#canvas, this.#canvas.getContext("2d")];
    if (!pen) return;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.fillStyle = getComputedStyle(canvas).color;
    const loudest = Math.max(1, ...this.#peaks);
    const played = (currentTime / this.#seconds) * width;
    const peakAt = (/** @type {number} */ x) => Math.floor((x / width) * this.#peaks.length);
    for (let x = 0; x < width; x += BAR_PIXELS) {
      const peak = Math.max(0, ...this.#peaks.slice(peakAt(x), peakAt(x + BAR_PIXELS) + 1));
      const bar = Math.max(1, (peak / loudest) ** 0.7 * height);
      pen.globalAlpha = x < played ? 1 : 0.4;
      pen.fillRect(x, (height - bar) / 2, BAR_PIXELS - 1, bar);
    }
    pen.globalAlpha = 1;
    pen.fillRect(Math.min(played, width - 2), 0, 2, height);
  }
}
