// The few changes that would save the most.

/**
 * A paragraph in which each quoted command is set as code.
 * @param {string} tag
 * @param {string} text
 */
const withCommands = (tag, text) =>
  element(tag, ...text.split(/'(wattflow [^']*)'/).map((part, i) => (i % 2 ? element("code", part) : part)));

/** @param {Advice} advice */
function adviceItem(advice) {
  const savesEnergy = advice.saved_j > 0;
  const share = savesEnergy ? advice.saving_percent / 100 : advice.saved_co2_g / (report.co2_g || NaN);
  const amounts = `${savesEnergy ? `${showJoules(advice.saved_j)} and ` : ""}${showGrams(advice.saved_co2_g)} of CO₂`;
  const time = advice.extra_s === null ? "" : `, in ${showTimeChange(advice.extra_s / (report.makespan_s || NaN))}`;
  return element(
    "li",
    element(
      "div",
      element("div.figure", `−${showShare(share)}`),
      note(`${savesEnergy ? "energy" : "CO₂"}, ${advice.method}`),
    ),
    element("div", element("h3", advice.change), withCommands("p", advice.how), note(`Saves ${amounts}${time}.`)),
  );
}

addSection({
  id: "advice",
  link: "What would save",
  title: "What would save the most",
  when: () => report.advice.length || report.simulation_note,
  build(section) {
    section.append(
      report.advice.length
        ? element("ol.advice", ...report.advice.map(adviceItem))
        : element("p", "No change that was tried saves 1% or more."),
      withCommands(
        "p.note",
        `${report.advice.length > 1 ? "Each figure is for that change alone. " : ""}${report.simulation_note || ""}`,
      ),
    );
  },
});
