// What is known of one sensor, and how far it can be trusted just now.

import { duration } from "./format.js";
import { now } from "./link.js";

export const SILENT_S = 4; // health comes every second
const OLD_PICTURE_S = 3;
const MAX_THUMBNAILS = 400;

export class Sensor {
  health = {};
  heard = -Infinity;
  pictured = -Infinity;
  tracks = [];
  tUs = 0;
  spectra = [];
  thumbnails = new Map();

  constructor({ name, mount, zones }) {
    Object.assign(this, { name, mount, zones });
  }

  keepThumbnail(id, image) {
    this.thumbnails.delete(id);
    this.thumbnails.set(id, image);
    if (this.thumbnails.size > MAX_THUMBNAILS) this.thumbnails.delete(this.thumbnails.keys().next().value);
  }

  /** Sets `seen`. Its `live` says whether the tracks are current; its `veil`, if any, why there is no picture. */
  assess(outage) {
    this.seen = this.#condition(outage);
  }

  #condition(outage) {
    const { state, reason } = this.health;
    const dark = (level, word, detail) => ({ level, word, live: false, veil: { word, detail: detail ?? "" } });
    if (state === "ended") return dark("wait", "Ended", reason || "The recording has ended.");
    if (outage) return dark("fault", "No connection", outage);
    if (!state) return dark("wait", "Starting");
    if (now() - this.heard > SILENT_S) return dark("fault", "Silent", `No word for ${duration(now() - this.heard)}.`);
    if (state === "blind") return dark("fault", "Blind", reason);
    if (state === "starting") return dark("wait", "Starting", reason);
    const age = now() - this.pictured;
    const detail = age === Infinity ? "Waiting for the first one." : `The last one came ${duration(age)} ago.`;
    return {
      level: state === "watching" ? "good" : "wait",
      word: state === "watching" ? "Watching" : "Degraded",
      live: true,
      caution: state === "watching" ? "" : reason,
      veil: age > OLD_PICTURE_S ? { word: "No picture", detail } : null,
    };
  }
}

/** The classes that give a track the same look in every view. */
export function look(sensor, track, selected) {
  const state = !sensor.seen.live ? "stale" : track.state === "confirmed" && track.alarm ? "alarm" : track.state;
  return selected?.sensor === sensor.name && selected.id === track.id ? `${state} selected` : state;
}
