// Energy against time: this run among its simulated alternatives.

/**
 * Writes each label on the first side of its point where it covers nothing. The tooltip names the rest.
 * @param {D3Selection} svg @param {Box} box @param {{x: number, y: number, text: string}[]} points
 */
function labelPoints(svg, box, points) {
  /** @type {Box[]} */
  const taken = points.map(({x, y}) => ({left: x - 6, right: x + 6, top: y - 6, bottom: y + 6}));
  points.forEach(({x, y, text}, i) => {
    const width = textWidth(text) * (i ? 1 : 1.15),
      sides = [
        [10, -10],
        [10, 12],
        [-10 - width, -10],
        [-10 - width, 12],
        [10, -25],
        [10, 27],
      ];
    const place = sides
      .map(([dx, dy]) => ({left: x + dx, right: x + dx + width, top: y + dy - 7, bottom: y + dy + 7}))
      .find(
        a =>
          a.left > box.left &&
          a.right < box.right &&
          a.bottom < box.bottom &&
          taken.every(b => a.left > b.right || a.right < b.left || a.top > b.bottom || a.bottom < b.top),
      );
    if (!place) return;
    taken.push(place);
    label(svg, text, {x: place.left, y: place.top + 7, fill: colour("ink"), "font-weight": i ? 400 : 700});
  });
}

/** @param {D3Selection} svg @param {number} width */
function drawTradeOff(svg, width) {
  const own = {
    label: "This run",
    makespan_s: report.makespan_s || 0,
    energy_j: (report.energy_j || 0) + (report.restore_j || 0),
  };
  const points = [own, ...report.trade_off],
    left = width < 700 ? 66 : 120;
  const top = drawLegend(
    svg,
    [
      {name: "This run", fill: colour("kind5")},
      {name: "Simulated", fill: colour("kind0")},
      {name: "Least energy for the time", fill: colour("rest"), isLine: true},
    ],
    left,
    width,
  );
  const box = {left, right: width - 60, top, bottom: top + 280};
  const [soonest, latest] = d3.extent(points.map(point => point.makespan_s));
  const [least, most] = d3.extent(points.map(point => point.energy_j));
  const slack = Math.max(latest - soonest, latest / 10),
    room = Math.max(most - least, most / 10);
  const x = d3
    .scaleLinear()
    .domain([Math.max(soonest - slack * 0.12, 0), latest + slack * 0.2])
    .range([box.left, box.right]);
  drawBottomAxis(svg, box, x, "Time to finish", SECONDS);
  const y = drawSideAxis(svg, box, {
    title: "Energy",
    low: Math.max(least - room * 0.2, 0),
    high: most + room * 0.12,
    units: JOULES,
  });
  const best = [...points]
    .sort((a, b) => a.makespan_s - b.makespan_s || a.energy_j - b.energy_j)
    .filter((point, i, sorted) => sorted.slice(0, i).every(sooner => sooner.energy_j > point.energy_j));
  shape(svg, "path", {
    d: d3.line()(best.map(point => [x(point.makespan_s), y(point.energy_j)])),
    fill: "none",
    stroke: colour("rest"),
    "stroke-width": 2,
  });
  labelPoints(
    svg,
    box,
    points.map(point => ({x: x(point.makespan_s), y: y(point.energy_j), text: point.label})),
  );
  for (const point of [...points].reverse()) {
    const change = point.energy_j / own.energy_j - 1;
    const dot = shape(svg, "circle", {
      cx: x(point.makespan_s),
      cy: y(point.energy_j),
      r: point === own ? 7 : 6,
      fill: colour(point === own ? "kind5" : "kind0"),
      stroke: colour("card"),
      "stroke-width": 1.5,
    });
    tipOn(dot, [
      point.label,
      ["Energy", showJoules(point.energy_j)],
      ["Time", showSeconds(point.makespan_s)],
      point === own
        ? null
        : `${showShare(Math.abs(change))} ${change < 0 ? "less" : "more"} energy and ` +
          showTimeChange(point.makespan_s / own.makespan_s - 1),
    ]);
  }
  return box.bottom + 42;
}

addSection({
  id: "trade-off",
  link: "Trade-off",
  title: "Energy against time",
  when: () => report.trade_off.length,
  build(section) {
    section.append(note("The same tasks, scheduled in other ways. Lower is cheaper, and further left is sooner."));
    addChart(section, {name: "trade-off", title: "Energy against time", draw: drawTradeOff});
  },
});
