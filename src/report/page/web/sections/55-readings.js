// Each meter channel over time, and the site's rates where they change.

/**
 * @param {HTMLElement} section
 * @param {{name: string, title: string, axis: string, units?: Units, show: (value: Figure) => string,
 *          lines: {name: string, values: Figure[]}[]}} chart
 */
function addLineChart(section, {name, title, axis, units, show, lines}) {
  const keys = () =>
    lines.length > 1 ? lines.map((line, i) => ({name: line.name, fill: colour(`kind${i}`), isLine: true})) : [];
  addTimeChart(section, {
    name,
    title,
    showsTitle: true,
    height: 150,
    keys,
    draw({svg, plot, box, x}) {
      const steps = lines.map(line => stepsOf(line.values, x)),
        values = steps.flat().map(step => step.value || 0);
      const y = drawSideAxis(svg, box, {title: axis, units, low: Math.min(d3.min(values), 0), high: d3.max(values)});
      steps.forEach((each, i) => drawSteps(plot, each, y, colour(`kind${i}`)));
      return seconds => [
        showMoment(seconds),
        ...lines.map(
          (line, i) =>
            /** @type {TipLine} */ ([withSwatch(`kind${i}`, line.name), show(valueAt(line.values, seconds))]),
        ),
      ];
    },
  });
}

// A lone channel that covers the whole run is the line of power already.
const channels = report.channels.length === 1 && report.timeline.metered_share > 0.97 ? [] : report.channels;

addSection({
  id: "readings",
  link: "Readings",
  title: "Readings",
  when: () => channels.length || report.timeline.carbon || report.timeline.price,
  build(section) {
    const {carbon, price} = report.timeline,
      lines = channels.map(({name, watts}) => ({name, values: watts}));
    if (lines.length)
      addLineChart(section, {
        name: "meters",
        axis: "Power",
        units: WATTS,
        show: showWatts,
        lines,
        title:
          `Meter channels${report.node_count > 1 ? ", summed over the nodes" : ""}` +
          (lines.length > 1 ? " (they may overlap)" : ""),
      });
    if (carbon)
      addLineChart(section, {
        name: "carbon",
        title: "Carbon intensity of the grid",
        axis: "CO₂ (g/kWh)",
        show: showNumber,
        lines: [{name: "g/kWh", values: carbon}],
      });
    if (price)
      addLineChart(section, {
        name: "price",
        title: "Price of electricity",
        axis: `${report.currency || "Price"} a kWh`,
        show: showNumber,
        lines: [{name: "Price of a kWh", values: price}],
      });
  },
});
