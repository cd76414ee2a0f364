// Where the energy went: by kind of task, by node and by component.

const MOST_BARS = 16;

/** @param {EnergyParts[]} accounts @returns {BarPart[]} the tasks first */
function ledgerParts(accounts) {
  /** @type {[keyof EnergyParts, string, string][]} */
  const parts = [
    ["tasks_j", "Tasks", "kind0"],
    ["idle_j", "Idle", "rest"],
    ["boots_j", "Boots", "kind1"],
    ["others_j", "Other users", "kind3"],
    ["own_j", "wattflow", "kind2"],
  ];
  return parts.map(([key, name, tone]) => ({
    name,
    colour: tone,
    joules: d3.sum(accounts.map(account => account[key])),
  }));
}

/**
 * The bars add up to the run's energy.
 * @param {HTMLElement} parent
 * @param {EnergyParts} account
 */
function addKindBars(parent, account) {
  const kinds = report.kinds.filter(kind => kind.energy_j !== null).slice(0, MOST_BARS - 4);
  const lost = {name: "Failed attempts", colour: "card", joules: 0, isStriped: true};
  /** @type {Bar[]} */
  const bars = kinds.map(({kind, label: name, energy_j: joules, failed_j: failed}) => ({
    name,
    parts: [
      {name: "Useful work", colour: colourOfKind(kind), joules: (joules || 0) - (failed || 0)},
      {...lost, colour: colourOfKind(kind), joules: failed || 0},
    ],
  }));
  const [tasks, ...overheads] = ledgerParts([account]),
    left = tasks.joules - d3.sum(bars, barJoules);
  const others =
    report.kind_count > kinds.length && kinds.length
      ? showCount(report.kind_count - kinds.length, "other kind")
      : "Tasks";
  if (left > 1e-6 * tasks.joules) bars.push({name: others, parts: [{name: others, colour: "kind8", joules: left}]});
  bars.push(
    ...overheads.filter(part => part.joules > 0).map(part => ({name: part.name, parts: [{...part, colour: "rest"}]})),
  );
  if (bars.length)
    addBarChart(parent, {
      name: "kinds",
      title: kinds.length ? "By kind of task" : "By use",
      bars,
      keys: report.failed_j ? [lost] : [],
    });
}

/**
 * Many nodes are summed by type.
 * @param {HTMLElement} parent
 */
function addNodeBars(parent) {
  const byType = report.nodes.length > MOST_BARS;
  /** @type {Map<string, EnergyParts[]>} */
  const groups = new Map();
  for (const {node, type, energy_parts: parts} of report.nodes)
    if (parts) groups.set(byType ? type : node, [...(groups.get(byType ? type : node) || []), parts]);
  if (!groups.size) return;
  const bars = [...groups].map(([name, accounts]) => ({
    name: accounts.length > 1 ? `${name} × ${showNumber(accounts.length)}` : name,
    parts: ledgerParts(accounts),
  }));
  if (byType) bars.sort((a, b) => barJoules(b) - barJoules(a));
  const isPartial = bars.length > MOST_BARS || report.nodes.length < report.node_count;
  addBarChart(parent, {
    name: "ledger-nodes",
    title: `By ${byType ? "type of node" : "node"}${isPartial ? ", in part" : ""}`,
    bars: bars.slice(0, MOST_BARS),
    keys: ledgerParts([...groups.values()].flat()).filter(part => part.joules > 0),
  });
}

/** @param {HTMLElement} parent */
function addComponentBars(parent) {
  const components = report.components.filter(component => component.energy_j !== null).slice(0, MOST_BARS);
  if (!components.length) return;
  const counted = {name: "Measured", colour: "kind0"},
    filled = {name: "Modelled", colour: "kind1"};
  const overlapping = {name: "Overlaps the others", colour: "rest"};
  const bars = components.map(({name, counted: isCounted, energy_j: joules, modelled_j: modelled}) => ({
    name,
    parts: isCounted
      ? [
          {...counted, joules: (joules || 0) - (modelled || 0)},
          {...filled, joules: modelled || 0},
        ]
      : [{...overlapping, joules: joules || 0}],
  }));
  const isUsed = (/** @type {string} */ name) =>
    bars.some(bar => bar.parts.some(part => part.name === name && part.joules > 0));
  addBarChart(parent, {
    name: "components",
    title: "By component",
    bars,
    keys: [counted, filled, overlapping].filter(key => isUsed(key.name)).map(key => ({...key, joules: 0})),
  });
}

function nodeTable() {
  const part = (/** @type {keyof EnergyParts} */ key) => (/** @type {ClusterNode} */ node) =>
    showJoules(node.energy_parts && node.energy_parts[key]);
  return table(report.nodes, [
    ["Node", node => node.node, "words"],
    ["Type", node => node.type, "words"],
    ["Attempts", node => showNumber(node.attempts)],
    ["Cores busy", node => showShare(node.busy_core_s / node.cores / report.timeline.length_s)],
    ["Off", node => showSeconds(node.off_s)],
    ["Boots", node => showNumber(node.boots)],
    ["Tasks", part("tasks_j")],
    ["Idle", part("idle_j")],
    ["Energy", node => showJoules(node.energy_j)],
    ["Basis", node => node.energy_basis],
  ]);
}

addSection({
  id: "ledger",
  link: "Ledger",
  title: "Where the energy went",
  when: () => report.energy_parts,
  build(section) {
    const pair = element("div.pair");
    section.append(
      note(
        "A task bears what it adds to its node's power. Idle is what the nodes draw regardless, on or off." +
          (report.components.length ? "" : " No meter split this run's energy into components."),
      ),
      pair,
    );
    addKindBars(pair, /** @type {EnergyParts} */ (report.energy_parts));
    addNodeBars(pair);
    addComponentBars(pair);
    const some = report.nodes.length < report.node_count;
    section.append(
      folded(some ? `The first ${showCount(report.nodes.length, "node")}` : "Every node", () => [nodeTable()]),
    );
  },
});
