// Busy cores on each node: attempt by attempt for a small run, and as shaded cells for a large one.

const FULL_CELL = 240;
const CELL_STATES = ["on", "halting", "off", "booting", "absent"];
/** @type {Record<string, string>} */
const STATE_WORDS = {halting: "Shutting down", off: "Off", booting: "Booting", absent: "Absent"};

/** @param {Canvas} canvas @param {number[]} tops of each row, and the bottom of the last */
function drawNodeNames({svg, box}, tops) {
  const every = Math.ceil((15 * report.node_rows.length) / (box.bottom - box.top));
  let lastY = -Infinity;
  report.node_rows.forEach((row, i) => {
    const y = (tops[i] + tops[i + 1]) / 2;
    if (i % every || y - lastY < 13) return;
    lastY = y;
    label(svg, fitted(row.node, box.left - 10), {x: box.left - 8, y, "text-anchor": "end", fill: colour("ink")});
    if (every === 1) label(svg, showCount(row.cores, "core"), {x: box.right + 5, y, "font-size": 11});
  });
}

/**
 * Gives each attempt the lowest cores that are free on its node.
 * @param {AttemptSpan[]} attempts
 */
function seatAttempts(attempts) {
  const freeAt = report.node_rows.map(() => /** @type {number[]} */ ([]));
  const seated = [...attempts]
    .sort((a, b) => a[1] - b[1] || a[2] - b[2])
    .map(attempt => {
      const [node, from, to, , , cores] = attempt;
      /** @type {{first: number, end: number}[]} */
      const runs = [];
      for (let core = 0, wanted = Math.max(cores, 1); wanted > 0; core++) {
        if (freeAt[node][core] > from) continue;
        freeAt[node][core] = to;
        wanted--;
        const last = runs[runs.length - 1];
        if (last && last.end === core) last.end++;
        else runs.push({first: core, end: core + 1});
      }
      return {attempt, runs};
    });
  return {seated, lanes: report.node_rows.map((row, i) => Math.max(row.cores, freeAt[i].length, 1))};
}

/** @param {AttemptSpan} attempt @returns {TipLine[]} */
function attemptTip([node, from, to, task, number, cores, outcome, joules]) {
  return [
    task,
    [withSwatch(`kind${number}`, nameOfColour(number)), outcome],
    [report.node_rows[node].node, showCount(cores, "core")],
    ["Started", showMoment(from)],
    ["Took", showSeconds(to - from)],
    joules === null ? null : ["Energy", showJoules(joules)],
  ];
}

/** @param {D3Selection} svg @returns {Record<string, string>} */
const stateFills = svg => ({halting: stripes(svg, 90), booting: stripes(svg, 45), off: "none", absent: colour("rest")});

/** @param {D3Selection} svg @param {NonNullable<RunReport["spans"]>} spans @returns {Key[]} */
function spanKeys(svg, {attempts, states}) {
  const seen = Object.keys(STATE_WORDS).filter(state => states.some(span => span[3] === state));
  const failed = attempts.some(isFailed) ? [{name: "Did not succeed", fill: "none", stroke: colour("ink")}] : [];
  return [
    ...kindKeys(),
    ...failed,
    {name: "Idle", fill: colour("idle")},
    ...seen.map(state => ({name: STATE_WORDS[state], fill: stateFills(svg)[state], stroke: colour("rest")})),
  ];
}

/** @param {Canvas} canvas @param {StateSpan[]} states @param {number[]} tops of the rows */
function labelSleep({plot, x}, states, tops) {
  for (const [node, from, to, state] of states) {
    const [left, right] = [x(Math.max(from, view.from)), x(Math.min(to, view.to))];
    if (state === "off" && right - left >= 40)
      label(plot, "off", {x: (left + right) / 2, y: (tops[node] + tops[node + 1]) / 2, "text-anchor": "middle"});
  }
}

/** @param {AttemptSpan} attempt */
const isFailed = attempt => attempt[6] !== "succeeded" && attempt[6] !== "unfinished";

/** @param {HTMLElement} section @param {NonNullable<RunReport["spans"]>} spans */
function addSpanChart(section, spans) {
  const {seated, lanes} = seatAttempts(spans.attempts),
    gap = 4;
  const laneHeight = Math.min(320 / d3.sum(lanes), 26);
  const heights = lanes.map(count => Math.max(count * laneHeight, 14) + gap);
  /** @param {Canvas} canvas @returns {Probe} */
  const draw = canvas => {
    const {svg, plot, box, x} = canvas,
      tops = [box.top];
    heights.forEach((height, i) => tops.push(tops[i] + height));
    const coreY = (/** @type {number} */ node, /** @type {number} */ core) =>
      tops[node + 1] - gap / 2 - (core * (heights[node] - gap)) / lanes[node];
    const wholeRow = (/** @type {[number, number, number, ...any]} */ [node, from, to]) =>
      barPath(x, from, to, tops[node] + gap / 2, heights[node] - gap);
    const bars = (/** @type {(attempt: AttemptSpan) => boolean} */ wanted) =>
      seated
        .filter(({attempt}) => wanted(attempt))
        .flatMap(({attempt: [node, from, to], runs}) =>
          runs.map(run => {
            const height = coreY(node, run.first) - coreY(node, run.end);
            return barPath(x, from, to, coreY(node, run.end), height > 5 ? height - 0.7 : height);
          }),
        )
        .join("");
    drawNodeNames(canvas, tops);
    shape(plot, "path", {
      d: lanes.map((_, node) => wholeRow([node, view.from, view.to])).join(""),
      fill: colour("idle"),
    });
    shape(plot, "path", {d: spans.states.map(wholeRow).join(""), fill: colour("card"), stroke: colour("rule")});
    for (const [state, fill] of Object.entries(stateFills(svg)))
      shape(plot, "path", {
        d: spans.states
          .filter(span => span[3] === state)
          .map(wholeRow)
          .join(""),
        fill,
      });
    labelSleep(canvas, spans.states, tops);
    report.timeline.running.forEach((_, i) =>
      shape(plot, "path", {d: bars(attempt => attempt[4] === i), fill: colour(`kind${i}`)}),
    );
    shape(plot, "path", {d: bars(isFailed), fill: colour("card"), "fill-opacity": 0.5, stroke: colour("ink")});
    return (seconds, y) => {
      const node = Math.min(Math.max(d3.bisect(tops, y) - 1, 0), lanes.length - 1),
        reach = x.invert(1) - x.invert(0);
      const here = (/** @type {[number, number, number, ...any]} */ span) =>
        span[0] === node && span[1] <= seconds + reach && span[2] >= seconds;
      const running = seated.filter(({attempt}) => here(attempt)),
        state = spans.states.find(here);
      const hit = running.find(({runs}) => runs.some(run => y <= coreY(node, run.first) && y >= coreY(node, run.end)));
      if (hit) return attemptTip(hit.attempt);
      const busy = d3.sum(running.map(({attempt}) => (attempt[2] > seconds && attempt[1] <= seconds ? attempt[5] : 0)));
      return [
        `${report.node_rows[node].node} at ${showMoment(seconds)}`,
        state
          ? [STATE_WORDS[state[3]], showSeconds(state[2] - state[1])]
          : ["Busy cores", `${busy} of ${report.node_rows[node].cores}`],
      ];
    };
  };
  addTimeChart(section, {
    name: "nodes",
    title: "Busy cores on each node",
    height: d3.sum(heights),
    draw,
    keys: svg => spanKeys(svg, spans),
  });
}

/** @param {string} hex */
function decodeCells(hex) {
  const digit = (/** @type {number} */ i) => (hex.charCodeAt(i) % 32) + (hex.charCodeAt(i) > 64 ? 9 : -16);
  return new Uint8Array(hex.length / 2).map((_, i) => digit(2 * i) * 16 + digit(2 * i + 1));
}

/** @param {number} cell */
function cellColour(cell) {
  if (cell <= FULL_CELL) return d3.interpolateLab(colour("idle"), colour("kind0"))(cell / FULL_CELL);
  return colour(["kind3", "card", "kind1", "ink"][cell - FULL_CELL - 1] || "card");
}

/**
 * The cells in view as a picture, with `depth` pixels to a row.
 * @param {Uint8Array[]} rows
 * @param {number} first
 * @param {number} end
 * @param {number} depth
 */
function cellPicture(rows, first, end, depth) {
  const palette = d3.range(256).map((/** @type {number} */ cell) => d3.rgb(cellColour(cell)));
  const pixels = new ImageData(end - first, rows.length * depth),
    {data} = pixels;
  let at = 0;
  for (const row of rows)
    for (let line = 0; line < depth; line++)
      for (let bin = first; bin < end; bin++) {
        let cell = row[bin];
        // A row that is deep enough shows its load as a height, over a line that parts it from the next.
        if (depth > 1 && line === depth - 1) cell = FULL_CELL + CELL_STATES.indexOf("off");
        else if (depth > 1 && cell <= FULL_CELL)
          cell = Math.round(
            FULL_CELL * Math.min(Math.max((cell / FULL_CELL) * (depth - 1) - (depth - 2 - line), 0), 1),
          );
        data[at++] = palette[cell].r;
        data[at++] = palette[cell].g;
        data[at++] = palette[cell].b;
        data[at++] = 255;
      }
  const canvas = Object.assign(document.createElement("canvas"), {width: pixels.width, height: pixels.height});
  /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", {willReadFrequently: true})).putImageData(
    pixels,
    0,
    0,
  );
  return canvas.toDataURL();
}

/** @param {HTMLElement} section */
function addCellChart(section) {
  const rows = report.node_rows.map(row => decodeCells(row.cells));
  const depth = rows.length <= 64 ? Math.min(Math.floor(520 / rows.length), 72) : 1;
  const height = depth > 1 ? depth * rows.length : 500,
    binSeconds = report.timeline.length_s / rows[0].length;
  const states = d3
    .range(FULL_CELL + 1, FULL_CELL + CELL_STATES.length)
    .filter((/** @type {number} */ cell) => rows.some(row => row.includes(cell)));
  const keys = () => [
    {name: depth > 1 ? "Busy cores" : "All cores busy", fill: cellColour(FULL_CELL)},
    ...(depth > 1 ? [] : [{name: "Half busy", fill: cellColour(FULL_CELL / 2)}]),
    {name: "Idle", fill: cellColour(0)},
    ...states.map((/** @type {number} */ cell) => ({
      name: STATE_WORDS[CELL_STATES[cell - FULL_CELL]],
      fill: cellColour(cell),
      stroke: colour("rest"),
    })),
  ];
  addTimeChart(section, {
    name: "nodes",
    title: "Busy cores on each node",
    height,
    keys,
    draw(canvas) {
      const {plot, box, x} = canvas,
        pitch = height / rows.length;
      const first = Math.floor(view.from / binSeconds),
        end = Math.min(Math.ceil(view.to / binSeconds), rows[0].length);
      const width = x(end * binSeconds) - x(first * binSeconds),
        isEnlarged = width > 2 * (end - first);
      drawNodeNames(
        canvas,
        d3.range(rows.length + 1).map((/** @type {number} */ i) => box.top + i * pitch),
      );
      shape(plot, "image", {
        x: x(first * binSeconds),
        y: box.top,
        width,
        height,
        preserveAspectRatio: "none",
        style: `image-rendering: ${isEnlarged ? "pixelated" : "auto"}`,
        "xlink:href": cellPicture(rows, first, end, depth),
      });
      return (seconds, y) => {
        const i = Math.min(Math.max(Math.floor((y - box.top) / pitch), 0), rows.length - 1);
        const {node, cores} = report.node_rows[i],
          cell = valueAt(rows[i], seconds);
        return [
          `${node} at ${showMoment(seconds)}`,
          cell > FULL_CELL
            ? STATE_WORDS[CELL_STATES[cell - FULL_CELL]]
            : ["Busy cores", `${Math.round((cell / FULL_CELL) * cores * 10) / 10} of ${cores}`],
        ];
      };
    },
  });
}

addSection({
  id: "nodes",
  link: "Nodes",
  title: "Busy cores on each node",
  when: () => report.nodes.some(node => node.busy_core_s > 0),
  build(section) {
    const {spans, node_rows: rows, node_count: count} = report;
    const step = showSeconds(report.timeline.length_s / (rows[0].cells.length / 2));
    const sample =
      rows.length < count
        ? ` It shows ${showNumber(rows.length)} of the ${showNumber(count)} nodes, evenly chosen.`
        : "";
    section.append(
      note(
        spans
          ? "Each bar is one attempt at a task, as tall as the cores that it held."
          : `Each row is a node, and each value is a mean over ${step}.${sample}`,
      ),
    );
    if (spans) addSpanChart(section, spans);
    else addCellChart(section);
  },
});
