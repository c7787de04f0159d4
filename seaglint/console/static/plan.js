// Tracks by range and bearing from own ship, bow up. The view closes in on what the cameras cover.

import { byId, draw, setText, shape, watchSize } from "./dom.js";
import { look } from "./sensor.js";

const RANGES_M = [200, 400, 600, 1000, 2000, 4000, 10000, 20000, 40000];
const PAD = 22;

const unit = (degrees) => [Math.sin((degrees * Math.PI) / 180), -Math.cos((degrees * Math.PI) / 180)];
const metres = (range) => (range < 1000 ? `${range} m` : `${range / 1000} km`);

export class Plan {
  #reach = 1000;

  constructor(onPick, onResize) {
    this.size = watchSize(byId("plan"), onResize);
    byId("plan").onclick = ({ target }) => {
      const mark = target.closest(".mark");
      if (mark) onPick(mark.dataset.sensor, Number(mark.dataset.id));
    };
  }

  render(sensors, selected) {
    const mounted = sensors.filter((sensor) => sensor.mount);
    const { width, height } = this.size;
    setText(byId("plan-note"), mounted.length ? "bow up, relative bearings" : "");
    if (!mounted.length || height < 3 * PAD) {
      const advice = ["Range and bearing need a sensor's", "mount in the configuration."];
      draw(byId("plan"), advice.map((line, n) => shape("text", { class: "middle", x: width / 2, y: height / 2 + 16 * n - 16 }, line)));
      return;
    }
    const marks = mounted.flatMap((sensor) =>
      sensor.tracks.filter((track) => track.state !== "tentative" && track.bearing_deg != null).map((track) => ({ sensor, track })),
    );
    const east = ({ track }) => unit(track.bearing_deg)[0] * (track.range_m ?? this.#reach);
    marks.sort((a, b) => east(b) - east(a)); // of two neighbours, the right one gets the label to the right
    this.#chooseReach(Math.max(0, ...marks.map(({ track }) => track.range_m ?? 0)));
    const { radius, at } = this.#frame(mounted);
    const arc = (r, from, to) => `${at(r, from)}A${r},${r} 0 ${Math.abs(to - from) > 180 ? 1 : 0} ${to > from ? 1 : 0} ${at(r, to)}`;
    const wedge = (near, far, from, to) => `M${arc(far, from, to)}L${arc(near, to, from)}Z`;
    const inside = ([x, y]) => x > 16 && x < width - 16 && y > 6 && y < height - 6;
    const text = (r, degrees, content) => {
      const [x, y] = at(r, degrees);
      return inside([x, y]) ? [shape("text", { class: "scale middle", x, y: y + 4 }, content)] : [];
    };
    const [cx, cy] = at(0, 0);
    const grid = [1, 2, 3, 4].map((n) => shape("circle", { class: "ring", cx, cy, r: (radius * n) / 4 }));
    const spokes = Array.from({ length: 12 }, (_, n) => 30 * n);
    grid.push(shape("path", { class: "ring", d: spokes.map((degrees) => `M${at(0, 0)}L${at(radius, degrees)}`).join("") }));
    grid.push(...spokes.flatMap((degrees) => text(radius + 13, degrees, String(degrees).padStart(3, "0"))));
    // The rings are labelled between two spokes, as far from the cameras' sectors as the panel allows.
    const clearance = (degrees) =>
      inside(at(radius + 8, degrees))
        ? Math.min(...mounted.map(({ mount }) => Math.abs(((degrees - mount.direction_deg + 540) % 360) - 180) - mount.fov_deg / 2))
        : -Infinity;
    const [side] = spokes.map((degrees) => degrees + 15).sort((a, b) => clearance(b) - clearance(a) || 0);
    grid.push(...[0.5, 1].flatMap((share) => text(radius * share, side, metres(this.#reach * share))));
    const sectors = mounted.map(({ mount, seen }) =>
      shape("path", { class: seen.live ? "sector" : "sector dark", d: wedge(0, radius, ...edges(mount)) }),
    );
    const toScreen = (range) => Math.min(Math.max(range / this.#reach, 0), 1) * radius;
    const labels = [];
    const label = (x, y, id) => {
      const room = 8 * id.length + 2;
      const taken = (left) => labels.some((other) => Math.abs(other.y - y) < 11 && left < other.right && other.left < left + room);
      const left = [x + 6, x - 4 - room, x + 24].find((place) => !taken(place));
      if (left === undefined) return []; // a crowd is better told apart in the list
      labels.push({ y, left, right: left + room });
      return [shape("text", { x: left, y: y + 4 }, id)];
    };
    const tracks = marks.map(({ sensor, track }) => {
      const { bearing_deg: bearing, range_m: range } = track;
      const [spread, depth] = [Math.min(track.bearing_error_deg ?? 0, 89), track.range_error_m ?? 0];
      const [x, y] = at(range == null ? radius : toScreen(range), bearing);
      const content =
        range == null // a bearing alone is a line
          ? [shape("path", { d: `M${at(0.85 * radius, bearing)}L${x},${y}` })]
          : [
              shape("path", { class: "error", d: wedge(toScreen(range - depth), toScreen(range + depth), bearing - spread, bearing + spread) }),
              shape("circle", { cx: x, cy: y, r: 2.5 }),
            ];
      const attributes = { class: `mark ${look(sensor, track, selected)}`, "data-sensor": sensor.name, "data-id": String(track.id) };
      return shape("g", attributes, [...content, ...label(x, y, String(track.id))]);
    });
    const ship = shape("path", { class: "ship", d: `M${at(0, 0)}m0,-9q5,5 4,16h-8q-1,-11 4,-16` });
    draw(byId("plan"), [...grid, ...sectors, ...tracks, ship]);
  }

  /** It widens at once and narrows reluctantly, so that the scale does not flap. */
  #chooseReach(farthest) {
    if (farthest > this.#reach || (farthest > 0 && farthest < 0.35 * this.#reach)) {
      this.#reach = RANGES_M.find((range) => range >= 1.1 * farthest) ?? RANGES_M.at(-1);
    }
  }

  /** Fits own ship and every camera's sector into the panel. */
  #frame(mounted) {
    const points = [[0, 0]];
    for (const { mount } of mounted) {
      const [from, to] = edges(mount);
      for (let n = 0; n <= 8; n++) points.push(unit(from + ((to - from) * n) / 8));
    }
    const [xs, ys] = [points.map(([x]) => x), points.map(([, y]) => y)];
    const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
    const { width, height } = this.size;
    const radius = Math.max(1, Math.min((width - 3 * PAD) / (right - left), (height - 2 * PAD) / (bottom - top)));
    const [cx, cy] = [(width - radius * (left + right)) / 2, (height - radius * (top + bottom)) / 2];
    const at = (r, degrees) => unit(degrees).map((part, axis) => Math.round(10 * ((axis ? cy : cx) + r * part)) / 10);
    return { radius, at };
  }
}

const edges = (mount) => [mount.direction_deg - mount.fov_deg / 2, mount.direction_deg + mount.fov_deg / 2];
