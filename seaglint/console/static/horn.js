// The alarm's sound. Browsers stay mute until someone has touched the page, and `blocked` owns up to that.

const RATE = 22050;
const TONES = [[0, 880], [0.25, 1175], [0.5, 880], [0.75, 1175]]; // start in seconds, and pitch
const TONE_S = 0.2;
const CYCLE_S = 1.6;

export class Horn {
  #audio = new AudioContext({ latencyHint: 0.2 }); // long buffers, since it runs for the whole watch
  #buffer = this.#audio.createBuffer(1, CYCLE_S * RATE, RATE);
  #playing = null;

  constructor(onChange) {
    this.#audio.onstatechange = onChange;
    const samples = this.#buffer.getChannelData(0);
    for (const [start, hz] of TONES) {
      for (let n = 0; n < TONE_S * RATE; n++) {
        const t = n / RATE;
        const fade = Math.min(1, t / 0.01, (TONE_S - t) / 0.01);
        samples[Math.round(start * RATE) + n] = 0.7 * fade * Math.sin(2 * Math.PI * hz * t);
      }
    }
    for (const gesture of ["click", "keydown"]) addEventListener(gesture, () => this.#audio.resume(), true);
  }

  get blocked() {
    return this.#audio.state !== "running";
  }

  test() {
    this.#play(false);
  }

  /** The sound loops by itself, and so needs no timer. */
  set sounding(on) {
    if (on) this.#playing ??= this.#play(true);
    else {
      this.#playing?.stop();
      this.#playing = null;
    }
  }

  #play(loop) {
    const source = new AudioBufferSourceNode(this.#audio, { buffer: this.#buffer, loop });
    source.connect(this.#audio.destination);
    source.start();
    return source;
  }
}
