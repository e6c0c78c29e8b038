// Recorded videos that play, loop and seek together.

import { ask } from "./api.js";
import { element, kbd, sentence, write } from "./dom.js";

const RATES = [1, 2, 4, 0.5];
const REST_MS = 700; // on the last frame, which shows how it ended

export class Player {
  #shelf;
  #onTime;
  #fetched = new Map(); // by path: {controller, url: a promise}
  #videos = [];
  #ready = false;
  #playing = true;
  #rate = 1;
  #length = 0;
  #restart = null;
  #play = element("button", { className: "small", onclick: () => this.toggle() });
  #speed = element("button", { className: "small", onclick: () => this.faster() });
  #slider = element("input", { type: "range", min: 0, step: 0.1, value: 0, ariaLabel: "Time", title: "Keys: , and ." });
  #clock = element("span", { className: "quiet" });

  constructor(transport, shelf, onTime) {
    [this.#shelf, this.#onTime] = [shelf, onTime];
    transport.className = "transport";
    transport.append(this.#play, this.#slider, this.#clock, this.#speed);
    this.#slider.oninput = () => this.seek(this.#slider.valueAsNumber);
    this.#slider.onpointerup = () => this.#slider.blur(); // so that the arrow keys are the page's again
    this.#apply();
    setInterval(() => this.#tick(), 50);
  }

  get keys() {
    const step = (by) => () => this.seek(this.#time + by);
    return { " ": () => this.toggle(), x: () => this.faster(), ",": step(-0.2), ".": step(0.2) };
  }

  /** `shown` are {container, episode}. The videos of the `upcoming` episodes are fetched after theirs. */
  async show(shown, cameras, length, upcoming = []) {
    const paths = (episodes) => episodes.flatMap((episode) => cameras.map((_, at) => `/${this.#shelf}/${episode}/video/${at}`));
    this.#keepOnly(paths([...shown.map((each) => each.episode), ...upcoming]));
    this.#length = this.#slider.max = length;
    const loads = [];
    const videos = (this.#videos = []);
    for (const { container, episode } of shown) {
      const figures = paths([episode]).map((path, at) => {
        const video = element("video", { muted: true, playsInline: true, ariaLabel: `Episode ${episode}, ${cameras[at]}` });
        const note = element("p", {}, "Loading…");
        video.onclick = () => this.toggle();
        videos.push(video);
        loads.push(this.#load(video, path).then(() => write(note, ""), (error) => write(note, sentence(error.message))));
        return element("figure", {}, video, note, element("figcaption", {}, cameras[at]));
      });
      const none = element("figure", {}, element("p", {}, "This data set has no pictures."));
      container.replaceChildren(...(figures.length ? figures : [none]));
    }
    await Promise.all(loads);
    if (videos !== this.#videos) return;
    this.#ready = true;
    this.#apply();
    for (const path of paths(upcoming)) this.#fetch(path).catch(() => {}); // its turn will tell why
  }

  /** Let go of all videos. */
  clear() {
    this.#keepOnly([]);
  }

  toggle() {
    this.#playing = !this.#playing;
    this.#apply();
  }

  faster() {
    this.#rate = RATES[(RATES.indexOf(this.#rate) + 1) % RATES.length];
    this.#apply();
  }

  seek(time) {
    this.#playing = false;
    this.#moveTo(time);
  }

  get #loaded() {
    return this.#videos.filter((video) => video.readyState > 0);
  }

  get #time() {
    return Math.max(0, ...this.#loaded.map((video) => video.currentTime));
  }

  #moveTo(time) {
    for (const video of this.#loaded) video.currentTime = Math.min(Math.max(time, 0), video.duration);
    this.#apply();
  }

  #keepOnly(paths) {
    for (const video of this.#videos) {
      video.removeAttribute("src");
      video.load(); // frees its decoder now
    }
    [this.#videos, this.#ready] = [[], false];
    for (const [path, { controller, url }] of this.#fetched) {
      if (paths.includes(path)) continue;
      controller.abort();
      url.then(URL.revokeObjectURL, () => {});
      this.#fetched.delete(path);
    }
  }

  #fetch(path) {
    if (!this.#fetched.has(path)) {
      const controller = new AbortController();
      const url = ask(path, { signal: controller.signal }).then(async (reply) => URL.createObjectURL(await reply.blob()));
      this.#fetched.set(path, { controller, url });
      url.catch(() => controller.signal.aborted || this.#fetched.delete(path));
    }
    return this.#fetched.get(path).url;
  }

  async #load(video, path) {
    const url = await this.#fetch(path);
    if (!this.#videos.includes(video)) return;
    await new Promise((resolve, reject) => {
      video.onloadedmetadata = resolve;
      video.onerror = () => reject(new Error("This browser can't play H.264 video."));
      video.src = url;
    });
  }

  #apply() {
    clearTimeout(this.#restart);
    this.#restart = null;
    this.#play.replaceChildren(this.#playing ? "Pause" : "Play", kbd("Space"));
    this.#speed.replaceChildren(`Speed ${this.#rate}×`, kbd("X"));
    for (const video of this.#ready ? this.#loaded : []) {
      video.playbackRate = this.#rate;
      if (this.#playing && video.currentTime < video.duration) video.play().catch(() => {});
      else video.pause();
    }
  }

  #tick() {
    if (!this.#slider.offsetParent) return;
    const time = this.#time;
    this.#slider.value = time;
    write(this.#clock, `${time.toFixed(1)} / ${this.#length.toFixed(1)} s`);
    this.#onTime(time);
    const over = this.#ready && this.#loaded.length && this.#loaded.every((video) => video.ended);
    if (over && this.#playing) this.#restart ??= setTimeout(() => this.#moveTo(0), REST_MS);
  }
}
