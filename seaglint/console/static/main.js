// Holds what the daemon has said, and redraws each part from it.

import { Alarms } from "./alarms.js";
import { Camera } from "./camera.js";
import { byId, setAttribute, setText } from "./dom.js";
import { clock, duration } from "./format.js";
import { Link, now } from "./link.js";
import { Plan } from "./plan.js";
import { SILENT_S, Sensor } from "./sensor.js";
import { Spectrum } from "./spectrum.js";
import { TrackList } from "./tracks.js";

let cameras = new Map();
let run = null; // changes when the daemon or its console starts again
let heard = now(); // only health counts: a hung daemon's web server may still answer
let rendered = 0;
let selected = null;
let pixel = null;

const alarms = new Alarms(render);
const plan = new Plan(select, render);
const trackList = new TrackList(select);
const spectrum = new Spectrum(() => choose(selected, null), render);
const link = new Link(take, () => ({ visible: !document.hidden, acknowledged: alarms.acknowledged, pixel }), render);

function choose(track, place) {
  [selected, pixel] = [track, place];
  render();
}

function pick(sensor, track, point) {
  const { kind, width, height } = sensor.health;
  const [x, y] = [Math.round((track ?? point).x), Math.round((track ?? point).y)];
  const hasSpectrum = kind === "events" && x >= 0 && x < width && y >= 0 && y < height;
  choose(track ? { sensor: sensor.name, id: track.id } : null, hasSpectrum ? [sensor.name, x, y] : null);
}

function select(name, id) {
  const { sensor } = cameras.get(name);
  const track = sensor.tracks.find((other) => other.id === id);
  if (track) pick(sensor, track);
}

function lay(layout) {
  if (layout.run === run) return;
  run = layout.run;
  selected = pixel = null;
  alarms.restart();
  cameras = new Map();
  for (const settings of layout.sensors) {
    const sensor = new Sensor(settings);
    cameras.set(sensor.name, new Camera(sensor, (track, point) => pick(sensor, track, point), render));
  }
  byId("cameras").replaceChildren(...[...cameras.values()].map((camera) => camera.element));
  const count = cameras.size;
  byId("cameras").style.setProperty("--columns", count <= 3 ? count : Math.ceil(Math.sqrt(1.5 * count)));
  byId("cameras").style.setProperty("--portrait-columns", count <= 2 ? 1 : 2);
}

async function take(items) {
  for (const { kind, sensor: name, body, image, at } of items) {
    if (kind === "layout") lay(body);
    if (kind === "alarms") alarms.take(body);
    const camera = cameras.get(name);
    if (!camera) continue;
    const { sensor } = camera;
    if (kind === "health") {
      Object.assign(sensor, { health: body, heard: at });
      heard = Math.max(heard, at);
    }
    if (kind === "tracks") Object.assign(sensor, { tracks: body.tracks, tUs: body.t_us });
    if (kind === "spectra") sensor.spectra = body;
    if (kind === "thumbnail") sensor.keepThumbnail(body, image);
    if (kind === "picture") await camera.show(image).then(() => (sensor.pictured = at), console.error);
  }
  // The list and the plan keep pace with health, once a second: figures that flicker cannot be read.
  if (items.some(({ kind }) => kind !== "picture" && kind !== "tracks")) render();
  else if (items.length) renderCameras();
}

function describeOutage() {
  const silence = now() - heard;
  if (link.refused) return "The daemon wants its token.";
  if (link.full) return "The daemon has too many browsers already.";
  if (silence > SILENT_S) return `Nothing from the daemon for ${duration(silence)}. Trying again.`;
  return link.open || !run ? "" : "The link to the daemon has closed. Trying again.";
}

function summarise(sensors, outage) {
  if (sensors.length && sensors.every(({ health }) => health.state === "ended")) return ["wait", "Ended"];
  if (link.refused && !run) return ["wait", "Token needed"];
  if (outage) return ["fault", link.full ? "NOT WATCHING: too many browsers" : "NOT WATCHING: no connection"];
  if (!sensors.length) return ["wait", "Connecting"];
  const troubled = sensors.filter(({ seen }) => seen.level !== "good");
  if (!troubled.length) return ["good", sensors.length === 1 ? "Watching" : `All ${sensors.length} sensors watching`];
  const level = troubled.some(({ seen }) => seen.level === "fault") ? "fault" : "wait";
  if (troubled.length > 2) return [level, `${troubled.length} of ${sensors.length} sensors need attention`];
  return [level, troubled.map(({ name, seen }) => `${name}: ${seen.word.toLowerCase()}`).join(" · ")];
}

function renderCameras() {
  if (document.hidden) return;
  for (const camera of cameras.values()) {
    camera.sensor.assess(describeOutage());
    camera.render(selected, pixel);
  }
}

function render() {
  rendered = now();
  const sensors = [...cameras.values()].map((camera) => camera.sensor);
  const outage = describeOutage();
  for (const sensor of sensors) sensor.assess(outage);
  const [level, status] = summarise(sensors, outage);
  const silent = sensors.filter(({ seen }) => seen.word === "Silent").map(({ name }) => `${name} fell silent`);
  alarms.notice(outage && level === "fault" ? ["Connection to the daemon lost"] : silent);

  const alarming = sensors.flatMap(({ seen, tracks }) => (seen.live ? tracks : [])).filter((track) => track.alarm).length;
  const sounding = alarms.render(alarming ? `Acknowledged. Tracks still in alarm: ${alarming}` : "No alarm to acknowledge");
  const title = `${sounding ? "ALARM" : status} · Seaglint`;
  if (document.title !== title) document.title = title;
  if (document.hidden) return;
  setAttribute(byId("status"), "data-level", level);
  setText(byId("status"), status);
  setText(byId("clock"), `${clock(Date.now() / 1000)} UTC`);
  byId("login").hidden = !link.refused;
  setText(byId("login-error"), link.refused && link.token ? "That token is wrong." : "");
  renderCameras();
  plan.render(sensors, selected);
  trackList.render(sensors, alarms.pending, selected);
  spectrum.render(cameras.get(pixel?.[0])?.sensor, pixel);
}

function setNight(on) {
  document.documentElement.classList.toggle("night", on);
  byId("night").setAttribute("aria-pressed", on);
  localStorage.setItem("night", on);
}

function connect(token) {
  link.token = token;
  localStorage.setItem("token", token);
  if (!run) heard = now();
  link.connect();
}

function tick() {
  link.maintain();
  if (now() - rendered > 1) render();
  alarms.flash();
}

function wake() {
  if (!document.hidden) navigator.wakeLock?.request("screen").catch(console.warn);
  render();
}

byId("night").onclick = () => setNight(!document.documentElement.classList.contains("night"));
byId("login").onsubmit = (event) => {
  event.preventDefault();
  connect(byId("token").value.trim());
};
document.onvisibilitychange = wake;
Object.assign(new Worker("ticker.js"), { onmessage: tick, onerror: () => setInterval(tick, 500) });
setNight(localStorage.getItem("night") === "true");
connect(localStorage.getItem("token") ?? "");
wake();
