// Running tasks by kind, under the cluster's power.

/** @returns {Key[]} */
const kindKeys = () => report.timeline.running.map((_, i) => ({name: nameOfColour(i), fill: colour(`kind${i}`)}));

function powerName() {
  const share = report.timeline.metered_share;
  if (report.energy_basis === "modelled") return "Power, modelled";
  if (share > 0) return share > 0.97 ? "Power, measured" : `Power, measured for ${showShare(share)} of the time`;
  return "Power, from the ledger";
}

/** @param {Canvas} canvas */
function drawRunning({svg, plot, box, x}) {
  const layers = report.timeline.running.map(values => stepsOf(values, x));
  const columns = layers[0].map((step, i) => ({x: step.x, ...layers.map(layer => layer[i].value)}));
  const stack = d3.stack().keys(d3.range(layers.length))(columns);
  const high = d3.max(stack[stack.length - 1], (/** @type {number[]} */ span) => span[1]);
  const y = drawSideAxis(svg, box, {title: "Running tasks", high: Math.max(high, 1) * 1.15, isWhole: true});
  const edge = (/** @type {number} */ side) => (/** @type {number[]} */ span) => Math.round(y(span[side]) * 10) / 10;
  const area = d3
    .area()
    .curve(d3.curveStepAfter)
    .x((/** @type {any} */ span) => span.data.x)
    .y0(edge(0))
    .y1(edge(1));
  layers.forEach((_, i) => shape(plot, "path", {d: area(stack[i]), fill: colour(`kind${i}`)}));
}

/** @param {Canvas} canvas @returns {Probe} */
function drawRunningAndPower(canvas) {
  const {running, watts} = report.timeline;
  if (running.length) drawRunning(canvas);
  if (watts) {
    const steps = stepsOf(watts, canvas.x),
      high = Math.max(...steps.map(step => step.value || 0));
    const y = drawSideAxis(canvas.svg, canvas.box, {title: "Power", high, units: WATTS, onRight: running.length > 0});
    // A pale edge keeps the line clear where it crosses the tasks.
    drawSteps(canvas.plot, steps, y, colour("card")).attr("stroke-width", 4).attr("stroke-opacity", 0.7);
    drawSteps(canvas.plot, steps, y, colour("ink"));
  }
  return seconds => [
    showMoment(seconds),
    watts && [powerName(), showWatts(valueAt(watts, seconds))],
    ...running.map(
      (values, i) =>
        /** @type {TipLine} */ (
          valueAt(values, seconds) > 0
            ? [withSwatch(`kind${i}`, nameOfColour(i)), showNumber(valueAt(values, seconds))]
            : null
        ),
    ),
  ];
}

addSection({
  id: "power",
  link: "Power",
  title: report.timeline.running.length ? "Running tasks and power" : "Power",
  when: () => report.timeline.running.length || report.timeline.watts,
  build(section) {
    section.append(hint("Drag across a chart to zoom all of them, and double-click to see the whole run again."));
    addTimeChart(section, {
      name: "power",
      title: "Running tasks by kind, and the cluster's power",
      height: 250,
      draw: drawRunningAndPower,
      keys: () => [
        ...kindKeys(),
        ...(report.timeline.watts ? [{name: powerName(), fill: colour("ink"), isLine: true}] : []),
      ],
    });
  },
});
