// The alarm's row. The daemon keeps the alarms of tracks and blind sensors; only the page can tell of silence.

import { byId, setText } from "./dom.js";
import { bearing, clock, flicker, joined, range } from "./format.js";
import { Horn } from "./horn.js";
import { now } from "./link.js";

export class Alarms {
  #horn;
  #fromDaemon = [];
  #own = [];
  #silent = new Set();
  acknowledged = 0;

  constructor(onChange) {
    this.#horn = new Horn(onChange);
    byId("sound").onclick = () => this.#horn.test();
    byId("acknowledge").onclick = () => {
      this.acknowledged = this.pending.at(-1)?.number ?? this.acknowledged;
      this.#own = [];
      onChange();
    };
  }

  get pending() {
    return this.#fromDaemon.filter((alarm) => alarm.number > this.acknowledged);
  }

  take(alarms) {
    this.#fromDaemon = alarms;
  }

  /** A daemon that has started again has forgotten its alarms, so the page holds on to them. */
  restart() {
    for (const alarm of this.pending) this.#keep(describe(alarm));
    this.#fromDaemon = [];
    this.acknowledged = 0;
  }

  /** Raises an alarm for each of these faults that is new. */
  notice(faults) {
    for (const fault of faults) {
      if (!this.#silent.has(fault)) this.#keep(joined(fault, clock(Date.now() / 1000)));
    }
    this.#silent = new Set(faults);
  }

  #keep(text) {
    this.#own = [...this.#own.slice(-99), text];
  }

  flash() {
    byId("alarm").classList.toggle("dark", now() % 1.5 < 0.5);
  }

  /** Returns whether it sounds. */
  render(quietText) {
    const tracksLast = this.pending.sort((a, b) => !!a.track - !!b.track); // the last is shown, and faults have their covers
    const texts = [...this.#own, ...tracksLast.map(describe)];
    const sounding = texts.length > 0;
    const more = texts.length > 1 ? `  (+${texts.length - 1} more)` : "";
    byId("alarm").classList.toggle("sounding", sounding);
    setText(byId("alarm-text"), sounding ? texts.at(-1) + more : quietText);
    byId("acknowledge").disabled = !sounding;
    this.#horn.sounding = sounding;
    byId("sound").classList.toggle("blocked", this.#horn.blocked);
    setText(byId("sound"), this.#horn.blocked ? "Sound is off: tap to turn on" : "Test sound");
    return sounding;
  }
}

function describe({ sensor, track, reason, utc }) {
  if (!track) return joined(`${sensor} went blind`, clock(utc), reason);
  const zone = track.zone && `in ${track.zone}`;
  return joined(`Track ${track.id} on ${sensor}`, zone, bearing(track), range(track), flicker(track), clock(utc));
}
