// Energy as horizontal bars, each made of parts.

/** @typedef {{name: string, joules: number, colour: string, isStriped?: boolean}} BarPart */
/** @typedef {{name: string, parts: BarPart[]}} Bar */

/** @param {Bar} bar @returns {number} */
const barJoules = bar => d3.sum(bar.parts, (/** @type {BarPart} */ part) => part.joules);

/** @param {D3Selection} row @param {Bar} bar @param {D3Scale} x @param {string} stripeFill */
function drawBar(row, bar, x, stripeFill) {
  let joules = 0;
  for (const part of bar.parts) {
    const place = {x: x(joules), y: -8, width: Math.max(x(joules + part.joules) - x(joules), 0), height: 16};
    shape(row, "rect", {...place, fill: colour(part.colour)});
    if (part.isStriped) shape(row, "rect", {...place, fill: stripeFill});
    joules += part.joules;
  }
  const share = showShare(joules / (report.energy_j || NaN));
  label(row, `${showJoules(joules)} · ${share}`, {x: x(joules) + 6});
  const parts = bar.parts.filter(part => part.joules > 0 && bar.parts.length > 1);
  tipOn(row, [
    bar.name,
    ...parts.map(part => /** @type {TipLine} */ ([withSwatch(part.colour, part.name), showJoules(part.joules)])),
    ["In all", showJoules(joules)],
    ["Of the run's energy", share],
  ]);
}

/** @param {HTMLElement} parent @param {{name: string, title: string, bars: Bar[], keys: BarPart[]}} chart */
function addBarChart(parent, {name, title, bars, keys}) {
  addChart(parent, {
    name,
    title,
    showsTitle: true,
    draw(svg, width) {
      const left = Math.min(Math.max(...bars.map(bar => textWidth(bar.name))), width * 0.36) + 10,
        pitch = 24;
      const stripeFill = stripes(svg, 45);
      const legend = keys.map(key => ({name: key.name, fill: key.isStriped ? stripeFill : colour(key.colour)}));
      const top = drawLegend(svg, legend, left, width) - 6;
      const box = {left, right: width - 110, top, bottom: top + bars.length * pitch};
      const x = d3
        .scaleLinear()
        .domain([0, Math.max(...bars.map(barJoules)) || 1])
        .range([box.left, box.right]);
      drawBottomAxis(svg, box, x, "Energy", JOULES);
      bars.forEach((bar, i) => {
        const row = shape(svg, "g", {transform: `translate(0,${top + (i + 0.5) * pitch})`});
        label(row, fitted(bar.name, left - 9), {x: left - 8, "text-anchor": "end", fill: colour("ink")});
        drawBar(row, bar, x, stripeFill);
      });
      return box.bottom + 42;
    },
  });
}
