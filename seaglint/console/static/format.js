export const joined = (...parts) => parts.filter(Boolean).join(" · ");

export const clock = (utc) => new Date(utc * 1000).toISOString().slice(11, 19);

export function duration(seconds) {
  if (seconds < 100) return `${Math.max(0, Math.floor(seconds))} s`;
  return seconds < 6000 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}

const degrees = (angle) => `${((Math.round(angle * 10) % 3600) / 10).toFixed(1).padStart(5, "0")}°`;

export function bearing(track) {
  if (track.true_bearing_deg != null) return `${degrees(track.true_bearing_deg)} T`;
  return track.bearing_deg != null ? `${degrees(track.bearing_deg)} R` : "";
}

export function range(track) {
  if (track.range_m == null) return "";
  return `${Math.round(track.range_m)}${track.range_error_m != null ? ` ± ${Math.round(track.range_error_m)}` : ""} m`;
}

export const flicker = (track) => (track.hz != null ? `${track.hz.toFixed(1)} Hz` : "");

function minutes(angle, digits, hemispheres) {
  const thousandths = Math.round(Math.abs(angle) * 60000);
  const whole = String(Math.floor(thousandths / 60000)).padStart(digits, "0");
  return `${whole}°${((thousandths % 60000) / 1000).toFixed(3).padStart(6, "0")}′${hemispheres[angle < 0 ? 1 : 0]}`;
}

export function position(track) {
  return track.latitude == null ? "" : `${minutes(track.latitude, 2, "NS")} ${minutes(track.longitude, 3, "EW")}`;
}

export function rate({ kind, rate }) {
  if (rate == null || !kind) return "";
  if (kind === "frames") return `${rate.toFixed(0)} fps`;
  return rate >= 1e5 ? `${(rate / 1e6).toFixed(1)} M events/s` : `${Math.round(rate)} events/s`;
}
