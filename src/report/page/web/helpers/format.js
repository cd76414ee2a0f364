// Quantities in words. An unknown one is a dash.

const UNKNOWN = "–";

/** @typedef {[factor: number, name: string][]} Units ascending */
/** @type {Units} */ const JOULES = [
  [1e-3, "mJ"],
  [1, "J"],
  [1e3, "kJ"],
  [1e6, "MJ"],
  [1e9, "GJ"],
];
/** @type {Units} */ const WATT_HOURS = [
  [3.6, "mWh"],
  [3.6e3, "Wh"],
  [3.6e6, "kWh"],
  [3.6e9, "MWh"],
];
/** @type {Units} */ const WATTS = [
  [1e-3, "mW"],
  [1, "W"],
  [1e3, "kW"],
  [1e6, "MW"],
];
/** @type {Units} */ const GRAMS = [
  [1e-3, "mg"],
  [1, "g"],
  [1e3, "kg"],
  [1e6, "t"],
];
/** @type {Units} */ const BYTES = [
  [1, "B"],
  [2 ** 10, "KiB"],
  [2 ** 20, "MiB"],
  [2 ** 30, "GiB"],
  [2 ** 40, "TiB"],
];
/** @type {Units} */ const SECONDS = [
  [1e-3, "ms"],
  [1, "s"],
  [60, "min"],
  [3600, "h"],
  [86400, "days"],
];

/**
 * The largest unit that `value` holds at least once.
 * @param {number} value
 * @param {Units} units
 */
function unitFor(value, units) {
  return units.filter(([factor]) => factor <= (Math.abs(value) || 1) * 1.0005).pop() || units[0];
}

const THREE_DIGITS = new Intl.NumberFormat("en", {maximumSignificantDigits: 3});
const WHOLE = new Intl.NumberFormat("en", {maximumFractionDigits: 0});

/** @param {Figure} value */
const showNumber = value => (value === null ? UNKNOWN : (Math.abs(value) < 100 ? THREE_DIGITS : WHOLE).format(value));

/** @param {Units} units @returns {(value: Figure) => string} */
const showIn = units => value => {
  if (value === null) return UNKNOWN;
  const [factor, name] = unitFor(value, units);
  return `${showNumber(value / factor)} ${name}`;
};
const showJoules = showIn(JOULES),
  showWattHours = showIn(WATT_HOURS),
  showWatts = showIn(WATTS);
const showGrams = showIn(GRAMS),
  showBytes = showIn(BYTES);

/** @param {number} number */
const twoDigits = number => String(Math.floor(number)).padStart(2, "0");

/** @param {Figure} seconds */
function showSeconds(seconds) {
  if (seconds === null || seconds < 99.95) return showIn(SECONDS.slice(0, 2))(seconds);
  const whole = Math.round(seconds),
    minutes = Math.round(seconds / 60);
  return whole < 3600
    ? `${Math.floor(whole / 60)}m ${twoDigits(whole % 60)}s`
    : `${Math.floor(minutes / 60)}h ${twoDigits(minutes % 60)}m`;
}

/**
 * A moment of the run, more exactly than a duration.
 * @param {number} seconds
 */
function showMoment(seconds) {
  if (seconds < 600) return `${seconds.toFixed(seconds < 10 ? 3 : 1)} s`;
  return `${Math.floor(seconds / 3600)}:${twoDigits((seconds / 60) % 60)}:${twoDigits(seconds % 60)}`;
}

/** @param {number} share */
function showShare(share) {
  return Number.isFinite(share) ? `${(100 * share).toFixed(Math.abs(share) < 0.0995 && share ? 1 : 0)}%` : UNKNOWN;
}

/** @param {number} amount */
function showMoney(amount) {
  const digits =
    Math.abs(amount) < 0.1 ? {maximumSignificantDigits: 2} : {minimumFractionDigits: 2, maximumFractionDigits: 2};
  return `${amount.toLocaleString("en", digits)} ${report.currency || ""}`.trim();
}

/**
 * Such as "1,200 tasks".
 * @param {number} count
 * @param {string} noun
 */
const showCount = (count, noun) => `${showNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * Such as "4% more time".
 * @param {number} share
 */
function showTimeChange(share) {
  return Math.abs(share) < 0.005
    ? "the same time"
    : `${showShare(Math.abs(share))} ${share < 0 ? "less" : "more"} time`;
}

/**
 * Keeps the end, where generated names differ.
 * @param {string} name
 * @param {number} most
 */
function shorten(name, most) {
  const characters = [...name];
  return characters.length > most ? `…${characters.slice(1 - most).join("")}` : name;
}
