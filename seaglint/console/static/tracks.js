// The list of tracks, with those that await an acknowledgement first, even if they have gone since.

import { byId, fromTemplate, paint, setAttribute, setText } from "./dom.js";
import { bearing, duration, flicker, joined, position, range } from "./format.js";
import { look } from "./sensor.js";

const MAX_CARDS = 100;

export class TrackList {
  #cards = new Map();

  constructor(onPick) {
    this.onPick = onPick;
  }

  render(sensors, pending, selected) {
    const rows = sensors.flatMap((sensor) => {
      const alarms = new Map(pending.filter((a) => a.track && a.sensor === sensor.name).map((a) => [a.track.id, a.track]));
      const tracks = new Map([...alarms].map(([id, track]) => [id, { ...track, state: "lost" }]));
      for (const track of sensor.tracks) if (track.state !== "tentative") tracks.set(track.id, track);
      return [...tracks.values()].map((track) => ({ sensor, track, isNew: alarms.has(track.id) }));
    });
    const rank = ({ sensor, track, isNew }) => 8 * !isNew + 4 * !sensor.seen.live + 2 * (track.state === "lost") + !track.alarm;
    rows.sort((a, b) => rank(a) - rank(b));
    const shown = new Map(rows.slice(0, MAX_CARDS).map((row) => [`${row.track.id} ${row.sensor.name}`, row]));
    for (const [key, card] of this.#cards) {
      if (!shown.has(key)) {
        card.item.remove();
        this.#cards.delete(key);
      }
    }
    const list = byId("tracks");
    [...shown].forEach(([key, row], index) => {
      if (!this.#cards.has(key)) this.#cards.set(key, { item: fromTemplate("track") });
      const card = this.#cards.get(key);
      this.#fill(card, row, selected);
      if (list.children[index] !== card.item) list.insertBefore(card.item, list.children[index] ?? null);
    });
    const dark = sensors.filter((sensor) => !sensor.seen.live).map((sensor) => sensor.name);
    const caveat = dark.length > 0 && `nothing is known from ${dark.join(", ")}`;
    const count = rows.length > MAX_CARDS ? `first ${MAX_CARDS} of ${rows.length}` : `${rows.length} listed`;
    setText(byId("tracks-note"), rows.length ? joined(count, caveat) : "");
    byId("no-tracks").hidden = rows.length > 0;
    setText(byId("no-tracks"), caveat ? `No tracks, but ${caveat}.` : sensors.length ? "No confirmed tracks." : "");
  }

  #fill(card, { sensor, track, isNew }, selected) {
    const part = (selector) => card.item.querySelector(selector);
    const classes = look(sensor, track, selected);
    setAttribute(part("button"), "class", `track ${classes}${isNew ? " new" : ""}`);
    part("button").onclick = () => this.onPick(sensor.name, track.id);
    setText(part(".name"), `#${track.id} ${sensor.name}`);
    setText(part(".state"), classes.split(" ")[0]);
    setText(part(".where"), joined(bearing(track), range(track)) || `pixel ${Math.round(track.x)}, ${Math.round(track.y)}`);
    const age = duration((sensor.tUs - track.first_us) / 1e6);
    setText(part(".more"), joined(flicker(track), `score ${track.score?.toFixed(track.score < 10 ? 1 : 0)}`, age, track.zone));
    setText(part(".position"), position(track));
    const image = sensor.thumbnails.get(track.id);
    if (image && image !== card.image) paint(part("canvas"), (card.image = image));
  }
}
