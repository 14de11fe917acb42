// Plays the clip: whole, a stretch of it or a loop, and with its context or one channel alone.

/** @import { Stretch, Task } from "./types.js" */
import { request } from "./api.js";
import { element, say } from "./dom.js";
import { prefer, preferences } from "./preferences.js";
import { Waveform, clock } from "./waveform.js";

const SPEEDS = [0.5, 0.65, 0.8, 1, 1.25, 1.5, 2];
const GAINS = [0.5, 1, 2, 4, 8];
/** Longer clips stream instead. */
const LONGEST_PRELOADED_SECONDS = 180;
/** The clip at hand starts first. */
const PRELOAD_AFTER_MS = 120;

/**
 * @param {string} path
 * @returns {Promise<Blob | null>}
 */
const download = (path) => fetch(path).then((reply) => (reply.ok ? reply.blob() : null)).catch(() => null);

export class Player {
  waveform = new Waveform({ click: (seconds) => this.playFrom(seconds), drag: (stretch) => this.loop(stretch) });
  #audio = element("audio", HTMLAudioElement);
  /** @type {Task | null} */
  #task = null;
  /** @type {number | null} */
  #channel = null;
  #hasContext = false;
  /** Where the loaded sound starts, from the start of the clip. */
  #origin = 0;
  #stopAt = Infinity;
  /** @type {Stretch | null} */
  #looped = null;
  /** What was played of sounds that are no longer loaded. */
  #heardBefore = /** @type {Stretch[]} */ ([]);
  /** @type {{ clip: number, audio: Blob, peaks: Blob } | null} */
  #preloaded = null;
  /** @type {GainNode | null} */
  #amplifier = null;

  constructor() {
    let frame = 0;
    const animate = () => {
      // The next clip starts to play before the last one's animation has ended.
      cancelAnimationFrame(frame);
      this.#tick();
      if (!this.#audio.paused) frame = requestAnimationFrame(animate);
    };
    this.#audio.addEventListener("play", animate);
    // A hidden tab gets no animation frames.
    for (const name of ["seeking", "timeupdate", "pause"]) this.#audio.addEventListener(name, () => this.#tick());
    this.#audio.addEventListener("error", () => say("message", "The audio did not load. Press play to try again.", true));
    this.changeSpeed(0);
    this.changeGain(0);
  }

  /** In seconds from the start of the clip. */
  get time() {
    return this.#audio.currentTime + this.#origin;
  }

  /** @returns {Stretch[]} */
  get heard() {
    const { played } = this.#audio;
    const now = Array.from({ length: played.length }, (_, n) => ({ from: played.start(n) + this.#origin, to: played.end(n) + this.#origin }));
    return [...this.#heardBefore, ...now];
  }

  /** @param {Task} task */
  async open(task) {
    [this.#task, this.#channel, this.#hasContext] = [task, task.channel, false];
    this.waveform.marks = [];
    this.#setLoop(null);
    this.#load(0);
    this.#heardBefore = [];
    element("context", HTMLElement).hidden = task.context.to - task.context.from <= task.seconds;
    element("channel", HTMLElement).hidden = task.channels < 2;
    if (preferences.autoplay) this.play();
    await new Promise((resolve) => setTimeout(resolve, PRELOAD_AFTER_MS));
    /** @type {{ clip: number, seconds: number } | null} */
    const next = await request(`/passes/${task.pass}/upcoming`, {}).catch(() => null);
    if (!next || next.seconds > LONGEST_PRELOADED_SECONDS) return;
    const [audio, peaks] = await Promise.all([download(`/clips/${next.clip}/audio`), download(`/clips/${next.clip}/peaks`)]);
    if (audio && peaks) this.#preloaded = { clip: next.clip, audio, peaks };
  }

  /** @param {number} time */
  async #load(time) {
    if (!this.#task) return;
    const { clip, seconds, offset, context, neighbours, channel } = this.#task;
    const query = new URLSearchParams(this.#hasContext ? { context: "true" } : {});
    if (this.#channel !== channel) query.set("channel", String(this.#channel));
    const ready = query.size === 0 && this.#preloaded?.clip === clip ? this.#preloaded : null;
    const whole = this.#hasContext ? context : { from: 0, to: seconds };
    this.#heardBefore = this.heard;
    URL.revokeObjectURL(this.#audio.src);
    const source = (this.#audio.src = ready ? URL.createObjectURL(ready.audio) : `/clips/${clip}/audio?${query}`);
    [this.#origin, this.#stopAt] = [whole.from, Infinity];
    this.#audio.currentTime = Math.max(0, time - whole.from);
    const borders = [...(this.#hasContext ? [0, seconds] : []), ...neighbours.flatMap(({ from, to }) => [from, to])];
    this.waveform.open(whole, { seconds, offset, borders: borders.filter((border) => whole.from < border && border < whole.to) });
    element("context", HTMLElement).ariaPressed = String(this.#hasContext);
    say("channel", this.#channel === null ? "All channels" : `Channel ${this.#channel + 1}`);
    this.#tick();
    const peaks = await (ready?.peaks ?? (await download(`/clips/${clip}/peaks?${query}`)))?.arrayBuffer();
    if (peaks && this.#audio.getAttribute("src") === source) this.waveform.peaks = new Uint8Array(peaks);
  }

  #reload() {
    const wasPlaying = !this.#audio.paused;
    this.#load(this.time);
    if (wasPlaying) this.play();
  }

  toggleContext() {
    this.#hasContext = !this.#hasContext;
    this.#reload();
  }

  /** A clip of all channels comes back to their mix after the last. */
  nextChannel() {
    if (!this.#task || this.#task.channels < 2) return;
    const next = (this.#channel ?? -1) + 1;
    this.#channel = next < this.#task.channels ? next : this.#task.channel === null ? null : 0;
    this.#reload();
  }

  play() {
    if (this.#audio.error) this.#audio.load();
    this.#amplify();
    // Browsers refuse to play before the first key or click; the button then still says "Play".
    this.#audio.play().catch(() => {});
  }

  stop() {
    this.#stopAt = Infinity;
    this.#audio.pause();
  }

  pause() {
    if (this.#audio.paused) return;
    this.stop();
    this.jump(-preferences.rewind);
  }

  toggle() {
    if (this.#audio.paused) this.play();
    else this.pause();
  }

  /**
   * @param {number} from
   * @param {number} [to]
   */
  playFrom(from, to = Infinity) {
    this.#setLoop(null);
    this.#seek(from);
    this.#stopAt = to;
    this.play();
  }

  /** @param {Stretch | null} stretch */
  loop(stretch) {
    if (stretch) this.playFrom(stretch.from);
    this.#setLoop(stretch);
  }

  /** @param {Stretch | null} stretch */
  #setLoop(stretch) {
    this.#looped = this.waveform.loop = stretch;
    element("loop", HTMLElement).ariaPressed = String(stretch !== null);
    this.waveform.draw();
  }

  get looped() {
    return this.#looped;
  }

  /** @param {number} seconds */
  jump(seconds) {
    const hadEnded = this.#audio.ended;
    this.#stopAt = Infinity;
    this.#seek(this.time + seconds);
    if (hadEnded && seconds < -1) this.play();
  }

  /** @param {number} time */
  #seek(time) {
    this.#audio.currentTime = Math.max(0, time - this.#origin);
  }

  /** @param {number} step */
  changeSpeed(step) {
    const speed = SPEEDS[SPEEDS.indexOf(preferences.speed) + step] ?? preferences.speed;
    if (step) prefer({ speed });
    this.#audio.playbackRate = this.#audio.defaultPlaybackRate = speed;
    say("speed", `${speed}×`);
  }

  /** @param {number} step */
  changeGain(step) {
    const gain = GAINS[GAINS.indexOf(preferences.gain) + step] ?? preferences.gain;
    if (step) prefer({ gain });
    this.#amplify();
    const decibels = Math.round(20 * Math.log10(gain));
    say("gain", `${decibels > 0 ? "+" : decibels < 0 ? "−" : ""}${Math.abs(decibels)} dB`);
  }

  /** An audio graph adds delay, and stays mute if it is made before the first key or click. */
  #amplify() {
    if (!this.#amplifier && preferences.gain !== 1 && navigator.userActivation.hasBeenActive) {
      const graph = new AudioContext();
      this.#amplifier = graph.createGain();
      graph.createMediaElementSource(this.#audio).connect(this.#amplifier).connect(graph.destination);
    }
    if (this.#amplifier) this.#amplifier.gain.value = preferences.gain;
  }

  #tick() {
    if (!this.#task) return;
    if (this.#looped && !this.#audio.seeking && (this.time >= this.#looped.to || this.#audio.ended)) this.loop(this.#looped);
    if (this.time >= this.#stopAt) this.stop();
    const { offset, seconds, context } = this.#task;
    const time = Math.min(this.time, this.#hasContext ? context.to : seconds);
    say("play", this.#audio.paused ? "Play" : "Pause");
    say("time", `${clock(offset + time)} / ${clock(offset + seconds)}`);
    this.waveform.follow(time);
  }
}
