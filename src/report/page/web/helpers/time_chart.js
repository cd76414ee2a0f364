// Charts on the run's time axis. They zoom together, and show one moment together.

/** The stretch that is shown, in seconds. */
const view = {from: 0, to: report.timeline.length_s};

/** @type {(() => void)[]} */
const onZoom = [];
/** @type {Map<string, (seconds: number | null) => void>} */
const crosshairs = new Map();

/** @param {number} middle @param {number} length */
function zoomTo(middle, length) {
  const {length_s: whole, bins} = report.timeline;
  length = Math.min(Math.max(length, (whole / bins) * (report.spans ? 1 : 8)), whole);
  view.from = Math.min(Math.max(middle - length / 2, 0), whole - length);
  view.to = view.from + length;
  onZoom.forEach(redraw => redraw());
}

/**
 * The part of a binned list that is in view, with about one step to a pixel.
 * @param {Figure[]} values @param {D3Scale} x
 * @returns {{x: number, value: Figure}[]} each step's start, and the last one's end
 */
function stepsOf(values, x) {
  const binSeconds = report.timeline.length_s / values.length,
    [left, right] = x.range();
  const first = Math.floor(view.from / binSeconds),
    end = Math.min(Math.ceil(view.to / binSeconds), values.length);
  const group = Math.max(Math.round((end - first) / (right - left)), 1),
    steps = [];
  for (let bin = first; bin < end; bin += group) {
    const mean = d3.mean(values.slice(bin, bin + group));
    steps.push({x: Math.round(x(bin * binSeconds) * 10) / 10, value: mean === undefined ? null : mean});
  }
  return [...steps, {x: x(end * binSeconds), value: steps[steps.length - 1].value}];
}

/** @template T @param {ArrayLike<T>} values @param {number} seconds */
function valueAt(values, seconds) {
  return values[Math.min(Math.floor((seconds / report.timeline.length_s) * values.length), values.length - 1)];
}

/** @param {D3Selection} plot @param {ReturnType<stepsOf>} steps @param {D3Scale} y @param {string} stroke */
function drawSteps(plot, steps, y, stroke) {
  /** @typedef {typeof steps[0]} Step */
  const line = d3
    .line()
    .curve(d3.curveStepAfter)
    .defined((/** @type {Step} */ step) => step.value !== null)
    .x((/** @type {Step} */ step) => step.x)
    .y((/** @type {Step} */ step) => Math.round(y(step.value) * 10) / 10);
  const d = line(steps) || "";
  return shape(plot, "path", {d, fill: "none", stroke, "stroke-width": 1.6, "stroke-linejoin": "round"});
}

/** @typedef {(seconds: number, y: number) => TipLine[]} Probe */

/**
 * Tooltips, and zoom by dragging or by the wheel with Ctrl.
 * @param {D3Selection} svg
 * @param {Box} box
 * @param {D3Scale} x
 * @param {Probe} probe
 */
function followPointer(svg, box, x, probe) {
  const area = {x: box.left, y: box.top, width: box.right - box.left, height: box.bottom - box.top, class: "pointer"};
  const band = shape(svg, "rect", {...area, width: 0, fill: colour("accent"), opacity: 0.2});
  const hair = shape(svg, "rect", {...area, width: 0, fill: colour("muted")});
  crosshairs.set(svg.attr("id"), seconds => hair.attr("width", seconds === null ? 0 : 1).attr("x", x(seconds || 0)));
  /** @type {SVGRectElement} */
  const sheet = shape(svg, "rect", {...area, fill: "transparent"}).node();
  const place = (/** @type {MouseEvent} */ event) => {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.node().getScreenCTM().inverse());
    return {x: Math.min(Math.max(point.x, box.left), box.right), y: point.y};
  };
  let dragFrom = NaN;
  sheet.addEventListener("pointerdown", event => {
    dragFrom = event.button === 0 ? place(event).x : NaN;
    sheet.setPointerCapture(event.pointerId);
  });
  sheet.addEventListener("pointermove", event => {
    const at = place(event);
    if (dragFrom) band.attr("x", Math.min(at.x, dragFrom)).attr("width", Math.abs(at.x - dragFrom));
    crosshairs.forEach(move => move(x.invert(at.x)));
    showTip(event, dragFrom ? [] : probe(x.invert(at.x), at.y));
  });
  sheet.addEventListener("lostpointercapture", () => band.attr("width", (dragFrom = 0)));
  sheet.addEventListener("pointerup", event => {
    const [from, to] = [x.invert(dragFrom), x.invert(place(event).x)];
    if (dragFrom && Math.abs(x(to) - dragFrom) > 4) zoomTo((from + to) / 2, Math.abs(to - from));
  });
  sheet.addEventListener("pointerleave", event => {
    crosshairs.forEach(move => move(null));
    showTip(event, []);
  });
  sheet.addEventListener("dblclick", () => zoomTo(0, Infinity));
  sheet.addEventListener(
    "wheel",
    event => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      const at = x.invert(place(event).x),
        factor = Math.exp(Math.min(Math.max(event.deltaY, -50), 50) / 200);
      zoomTo(at + ((view.from + view.to) / 2 - at) * factor, (view.to - view.from) * factor);
    },
    {passive: false},
  );
}

/**
 * @typedef {{svg: D3Selection, plot: D3Selection, box: Box, x: D3Scale}} Canvas `plot` is clipped to the box
 */

/**
 * @param {HTMLElement} parent
 * @param {{name: string, title: string, showsTitle?: boolean, height: number, keys?: (svg: D3Selection) => Key[],
 *          draw: (canvas: Canvas) => Probe}} chart
 */
function addTimeChart(parent, {name, title, showsTitle, height, keys, draw}) {
  onZoom.push(
    addChart(parent, {
      name,
      title,
      showsTitle,
      draw(svg, width) {
        const left = width < 700 ? 84 : 120,
          top = drawLegend(svg, keys ? keys(svg) : [], left, width - 80);
        const box = {left, right: width - 60, top, bottom: top + height};
        const x = d3.scaleLinear().domain([view.from, view.to]).range([box.left, box.right]);
        drawBottomAxis(svg, box, x, "Time since the start", SECONDS);
        shape(shape(svg, "clipPath", {id: `clip-${name}`}), "rect", {
          x: left,
          y: top - 1,
          width: box.right - left,
          height: height + 2,
        });
        const plot = shape(svg, "g", {"clip-path": `url(#clip-${name})`});
        const probe = draw({svg, plot, box, x});
        plot.raise();
        followPointer(svg, box, x, probe);
        return box.bottom + 42;
      },
    }),
  );
}

/**
 * The outline of a bar that is in view, never too thin to see.
 * @param {D3Scale} x
 * @param {number} from
 * @param {number} to
 * @param {number} top
 * @param {number} height
 */
function barPath(x, from, to, top, height) {
  if (to < view.from || from > view.to) return "";
  const left = x(Math.max(from, view.from)),
    width = x(Math.min(to, view.to)) - left;
  const shown = Math.max(width > 4 ? width - 0.7 : width, 0.6).toFixed(2);
  return `M${left.toFixed(2)},${top.toFixed(2)}h${shown}v${height.toFixed(2)}h-${shown}z`;
}
