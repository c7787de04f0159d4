// The spectrum of the chosen pixel of an event camera, over that of its surround.

import { byId, draw, setText, shape, watchSize } from "./dom.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [44, 14, 18, 22];

export class Spectrum {
  #drawn = null;

  constructor(onClose, onResize) {
    byId("close-spectrum").onclick = onClose;
    this.size = watchSize(byId("spectrum"), () => {
      this.#drawn = null;
      onResize();
    });
  }

  render(sensor, pixel) {
    byId("spectrum-panel").hidden = !sensor;
    if (!sensor) return;
    const [, x, y] = pixel;
    setText(byId("spectrum-note"), `${sensor.name}, pixel ${x}, ${y}`);
    const spectrum = !sensor.seen.veil && sensor.spectra.find((other) => other.x === x && other.y === y);
    const waiting = sensor.seen.veil ? "No data." : "Gathering events…";
    const key = spectrum && `ON events/s over ${(1 / spectrum.step_hz).toFixed(1)} s · faint: its surround`;
    setText(byId("spectrum-key"), key || waiting);
    if (spectrum !== this.#drawn) draw(byId("spectrum"), spectrum ? this.#chart(spectrum) : []);
    this.#drawn = spectrum;
  }

  #chart({ step_hz: step, amplitudes, surround }) {
    const [width, height] = [this.size.width - LEFT - RIGHT, this.size.height - TOP - BOTTOM];
    const topHz = step * amplitudes.length;
    const tallest = Math.max(...amplitudes, ...(surround ?? []), 0.1);
    const across = (hz) => LEFT + (width * hz) / topHz;
    const up = (amplitude) => TOP + height * (1 - amplitude / tallest);
    const line = (name, values) =>
      shape("polyline", { class: name, points: values.map((value, n) => `${across((n + 1) * step).toFixed(1)},${up(value).toFixed(1)}`).join(" ") });
    const shapes = [shape("text", { class: "end", x: LEFT - 6, y: TOP + 4 }, tallest.toFixed(tallest < 10 ? 1 : 0))];
    for (let hz = 0; hz < topHz - 1; hz += topHz > 200 ? 100 : 25) {
      shapes.push(shape("path", { class: "axis", d: `M${across(hz)},${TOP}v${height}` }));
      shapes.push(shape("text", { class: "middle", x: across(hz), y: TOP + height + 16 }, hz ? String(hz) : "0 Hz"));
    }
    shapes.push(line("surround", surround ?? []), line("pixel", amplitudes));
    // The line to name is the one that the pixel does not share with its surround, as it does glare.
    const own = amplitudes.map((value, n) => value - (surround?.[n] ?? 0));
    const most = Math.max(...own);
    const peak = own.findIndex((value, n) => value >= 0.7 * most && value >= (own[n + 1] ?? 0));
    const typical = [...amplitudes].sort((a, b) => a - b)[amplitudes.length >> 1];
    if (most > 3 * typical && most > 0.5 * (surround?.[peak] ?? 0)) {
      const hz = (peak + 1) * step;
      const x = Math.min(across(hz), LEFT + width - 14);
      shapes.push(shape("text", { class: "peak middle", x, y: up(amplitudes[peak]) - 5 }, `${hz.toFixed(1)} Hz`));
    }
    return shapes;
  }
}
