// Energy by function and by region, as flame graphs and tables.

const FLAME_PITCH = 20;

/**
 * Each path's depth, and the joules that lie to its left. Parents come before their callees.
 * @param {ProfilePath[]} paths
 */
function layOutFlames(paths) {
  /** @type {{path: ProfilePath, depth: number, from: number, next: number}[]} */
  const flames = [];
  const ground = {depth: -1, next: 0};
  for (const path of paths) {
    const below = path.parent === null ? ground : flames[path.parent];
    flames.push({path, depth: below.depth + 1, from: below.next, next: below.next});
    below.next += path.inclusive_j;
  }
  return {flames, joules: ground.next};
}

/** @param {ProfilePath} path @param {number} joules of all the paths @returns {TipLine[]} */
function flameTip(path, joules) {
  const parts = Object.entries(path.components);
  return [
    path.name,
    ["With all inside it", `${showJoules(path.inclusive_j)} · ${showShare(path.inclusive_j / joules)}`],
    ...(parts.length > 1 ? parts : []).map(
      ([name, part]) => /** @type {TipLine} */ ([name, showJoules(part.inclusive_j)]),
    ),
    ["Its own", showJoules(path.energy_j)],
    ["Time", showSeconds(path.inclusive_s)],
    path.calls ? ["Calls", showNumber(path.calls)] : null,
    path.resolved || !path.seconds ? null : "Not resolved: its own joules are a share by time.",
  ];
}

/** @param {HTMLElement} section @param {string} noun @param {ProfilePath[]} paths */
function addFlameGraph(section, noun, paths) {
  const {flames, joules} = layOutFlames(paths);
  const whole = {from: 0, to: joules || 1},
    bottom = 26 + (d3.max(flames, (/** @type {{depth: number}} */ flame) => flame.depth) + 1) * FLAME_PITCH;
  let shown = whole;
  const redraw = addChart(section, {
    name: `flames-${noun}`,
    title: `Energy by ${noun}`,
    showsTitle: true,
    draw(svg, width) {
      const box = {left: 14, right: width - 14, top: 26, bottom};
      const x = d3.scaleLinear().domain([shown.from, shown.to]).range([box.left, box.right]).clamp(true);
      const keys = [
        {name: "Resolved by the meter", fill: colour("kind1")},
        {name: "A share by time, or none of its own", fill: colour("rest")},
      ];
      drawLegend(svg, keys, box.left, width);
      drawBottomAxis(svg, box, x, "Energy", JOULES);
      for (const {path, depth, from} of flames) {
        const to = from + path.inclusive_j,
          room = x(to) - x(from);
        if (room < 0.5) continue;
        const flame = shape(svg, "g", {
          class: "flame",
          cursor: "pointer",
          transform: `translate(${x(from)},${bottom - (depth + 1) * FLAME_PITCH})`,
        });
        const fill = keys[path.resolved ? 0 : 1].fill;
        shape(flame, "rect", {width: room, height: FLAME_PITCH, fill, "fill-opacity": 0.6, stroke: colour("card")});
        if (room > 30) label(flame, fitted(path.name, room - 8), {x: 4, y: FLAME_PITCH / 2, fill: colour("ink")});
        tipOn(flame, flameTip(path, joules));
        flame.node().addEventListener("click", () => {
          shown = shown.from === from && shown.to === to ? whole : {from, to};
          redraw();
        });
      }
      return bottom + 42;
    },
  });
}

/** @param {string} noun @param {ProfileRoutine[]} routines */
function routineTable(noun, routines) {
  return table(routines, [
    [noun[0].toUpperCase() + noun.slice(1), row => row.name, "words"],
    ["Calls", row => showNumber(row.calls || null)],
    ["Time", row => showSeconds(row.seconds)],
    ["Own energy", row => showJoules(row.energy_j)],
    ["Interval", row => (row.resolved ? `±${showJoules(row.margin_j)}` : row.seconds ? "by time" : UNKNOWN)],
    ["Power", row => showWatts(row.mean_watts)],
    ["Inclusive", row => showJoules(row.inclusive_j)],
  ]);
}

addSection({
  id: "profile",
  link: "Profile",
  title: "Where in the program",
  when: () => report.profile,
  build(section) {
    const profile = /** @type {Profile} */ (report.profile);
    section.append(note("Width is joules. Click a bar to look closer, and again to go back."));
    /** @type {[string, ProfileRoutine[]?, ProfilePath[]?][]} */
    const trees = [
      ["function", profile.functions, profile.paths],
      ["region", profile.regions, profile.region_paths],
      ["span", profile.spans, profile.span_paths],
    ];
    for (const [noun, routines, paths] of trees) {
      if (!routines || !paths || !paths.length) continue;
      addFlameGraph(section, noun, paths);
      section.append(routineTable(noun, routines));
    }
    section.append(...profile.profile_notes.map(text => note(`Note: ${text}.`)));
  },
});
