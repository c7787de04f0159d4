// One sensor's picture, with its zones, tracks and state.

import { draw, fromTemplate, paint, setAttribute, setText, shape, watchSize } from "./dom.js";
import { flicker, joined, rate } from "./format.js";
import { look } from "./sensor.js";

const MARGIN = 7; // between an object and its box, in screen pixels

export class Camera {
  element = fromTemplate("camera");
  #part = (selector) => this.element.querySelector(selector);

  /** `onPick(track, pixel)` hears of a click, and of the track under it if there is one. */
  constructor(sensor, onPick, onResize) {
    this.sensor = sensor;
    this.size = watchSize(this.#part(".stage"), onResize);
    setText(this.#part("h2"), sensor.name);
    const overlay = this.#part("svg");
    overlay.onclick = ({ clientX, clientY }) => {
      const { scale, left, top } = this.#fit();
      const corner = overlay.getBoundingClientRect();
      const [x, y] = [(clientX - corner.left - left) / scale, (clientY - corner.top - top) / scale];
      const distance = (track) => Math.hypot(track.x - x, track.y - y);
      const [nearest] = sensor.tracks
        .filter((track) => track.state !== "tentative" && distance(track) < track.width / 2 + (1.5 * MARGIN) / scale)
        .sort((a, b) => distance(a) - distance(b));
      onPick(nearest, { x, y });
    };
  }

  show(image) {
    return paint(this.#part("canvas"), image);
  }

  render(selected, pixel) {
    const { health, seen } = this.sensor;
    setAttribute(this.element, "data-level", seen.level);
    setAttribute(this.element, "data-kind", health.kind ?? "");
    setAttribute(this.#part(".badge"), "data-level", seen.level);
    setText(this.#part(".badge"), seen.word);
    const losses = Object.entries(health.losses ?? {}).filter(([, count]) => count);
    const lag = health.lag_s >= 0.5 && `${health.lag_s.toFixed(1)} s behind`;
    const lost = losses.length > 0 && `losses ${losses.reduce((sum, [, count]) => sum + count, 0).toLocaleString("en")}`;
    setText(this.#part(".figures"), seen.live ? joined(health.detector, rate(health), lag, lost) : "");
    setAttribute(this.#part(".figures"), "title", losses.map((loss) => loss.join(": ")).join("\n"));
    setText(this.#part(".caution"), seen.caution ?? "");
    this.#part(".veil").hidden = !seen.veil;
    setText(this.#part(".veil strong"), seen.veil?.word ?? "");
    setText(this.#part(".veil p"), seen.veil?.detail ?? "");
    draw(this.#part("svg"), seen.veil || !health.width ? [] : this.#overlay(selected, pixel));
  }

  /** From the sensor's pixels to the screen's. `left` and `top` place the first pixel's centre. */
  #fit() {
    const { width, height } = this.sensor.health;
    const scale = Math.min(this.size.width / width, this.size.height / height);
    return { scale, left: (this.size.width - (width - 1) * scale) / 2, top: (this.size.height - (height - 1) * scale) / 2 };
  }

  #overlay(selected, pixel) {
    const { scale, left, top } = this.#fit();
    const place = (x, y) => [left + x * scale, top + y * scale];
    const label = (x, y, text) => {
      const half = 3.8 * text.length;
      return shape("text", { class: "middle", x: Math.max(half, Math.min(x, this.size.width - half)), y: Math.max(y, 14) }, text);
    };
    const zones = this.sensor.zones.map(({ name, kind, polygon }) => {
      const corners = polygon.map(([x, y]) => place(x, y));
      const [x, y] = corners.reduce((best, corner) => (corner[0] - corner[1] < best[0] - best[1] ? corner : best));
      return shape("g", { class: `zone ${kind}` }, [
        shape("polygon", { points: corners.join(" ") }),
        shape("text", { x: Math.max(x, left) + 6, y: Math.min(y, this.size.height - top) - 7 }, `${name} (${kind})`),
      ]);
    });
    const tracks = this.sensor.tracks.map((track) => {
      const [x, y] = place(track.x, track.y);
      const margin = track.state === "tentative" ? MARGIN / 2 : MARGIN;
      const [across, down] = [(track.width * scale) / 2 + margin, (track.height * scale) / 2 + margin];
      const box = shape("rect", { x: x - across, y: y - down, width: 2 * across, height: 2 * down, rx: 2 });
      const text = joined(`#${track.id}`, flicker(track) || (track.range_m != null && `${Math.round(track.range_m)} m`));
      const content = track.state === "tentative" ? [box] : [box, label(x, y - down - 5, text)];
      return shape("g", { class: `mark ${look(this.sensor, track, selected)}` }, content);
    });
    const cursor = pixel?.[0] === this.sensor.name ? [place(pixel[1], pixel[2])] : [];
    const cross = (at) => shape("path", { class: "cursor", d: `M${at}m-16,0h10m12,0h10m-16,-16v10m0,12v10` });
    return [...zones, ...tracks, ...cursor.map(cross)];
  }
}
