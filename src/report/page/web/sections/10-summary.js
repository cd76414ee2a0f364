// The heading, and the run's cost in five figures.

/** @param {string} name @param {string} figure @param {string} remark @param {"good" | "bad"} [tone] */
function tile(name, figure, remark, tone) {
  return element(
    "div.tile",
    element("div.label", name),
    element(tone ? `div.figure.${tone}` : "div.figure", figure),
    note(remark),
  );
}

function energyTile() {
  if (report.energy_j === null) return tile("Energy", UNKNOWN, "Nothing measured or modelled it");
  const restore = report.restore_j ? `; then ${showJoules(report.restore_j)} to put nodes back` : "";
  const [low, high] = [report.energy_low_j, report.energy_high_j].map(showJoules);
  const range = report.energy_low_j === null ? "" : `. The machines are not known, so it may be ${low} to ${high}`;
  return tile(
    `Energy, ${report.energy_basis}`,
    showJoules(report.energy_j),
    `${showWattHours(report.energy_j)}, at ${showWatts(report.mean_w)} on average${restore}${range}`,
  );
}

function timeTile() {
  const failed = report.failed ? `, ${showNumber(report.failed)} failed` : "";
  const done = report.done === report.tasks ? "" : `${showNumber(report.done)} of `;
  const missed = report.state === "succeeded" && !report.goal_met ? "; the goal was missed" : "";
  return tile(
    "Time",
    showSeconds(report.makespan_s),
    `${done}${showCount(report.tasks, "task")} on ${showCount(report.node_count, "node")}${failed}${missed}`,
  );
}

function savingTiles() {
  const {baseline} = report;
  if (!baseline) return [];
  const name = `Saving against ${baseline.policy}`;
  if (baseline.saving_percent === null)
    return [tile(name, "None", "Any difference is within the model's error")];
  const share = baseline.saving_percent / 100;
  return [
    tile(
      name,
      showShare(share).replace("-", "−"),
      `An estimate, with ${showTimeChange((baseline.slowdown_percent || 0) / 100)}. ` +
        `Simulated, ${baseline.policy} takes ${showJoules(baseline.energy_j)} and ${showSeconds(baseline.makespan_s)}`,
      share < 0 ? "bad" : "good",
    ),
  ];
}

/** @param {string} rate @param {string | null} file */
function rateRemark(rate, file) {
  return `${rate}${file ? ` on average, from ${shorten(file, 30)}` : ""}; PUE ${report.pue}`;
}

function carbonTile() {
  const assumed = report.carbon_assumed ? " (an assumed world average)" : "";
  return tile(
    "CO₂",
    showGrams(report.co2_g),
    rateRemark(`${showNumber(report.carbon_g_per_kwh)} g/kWh${assumed}`, report.carbon_file),
  );
}

function costTile() {
  if (report.cost === null) return tile("Cost", UNKNOWN, "State a price with --price");
  return tile(
    "Cost",
    showMoney(report.cost),
    rateRemark(`${showNumber(report.price_per_kwh)} a kWh`, report.price_file),
  );
}

addSection({
  id: "summary",
  build(section) {
    /** @type {Record<string, string>} */
    const origins = {simulate: "Simulated run", import: "Imported run", measure: "Measured command"};
    const facts = [
      `${origins[report.verb] || "Run"} ${report.run}`,
      report.state,
      report.began && report.verb !== "simulate" && report.began.replace("T", " ").replace("Z", " UTC"),
      report.policy && `policy ${report.policy}`,
      report.energy_note && `energy ${report.energy_basis} ${report.energy_note}`,
    ];
    const footprint = report.energy_j === null ? [] : [carbonTile(), costTile()];
    section.append(
      element("h1", shorten(report.name, 160)),
      note(facts.filter(Boolean).join("  ·  ")),
      element("div.tiles", energyTile(), timeTile(), ...savingTiles(), ...footprint),
    );
    const notes = [...report.notes];
    if (report.critical_path.time_s === null)
      notes.push("the log states no dependencies, so the critical path is unknown");
    if (notes.length) section.append(folded(`${showCount(notes.length, "note")} on the log`, () => notes.map(note)));
  },
});
