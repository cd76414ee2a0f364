// What the controller did and found, with its reasons.

const LANE_HEIGHT = 22;
const MOST_LISTED_DECISIONS = 300;

/** @param {DecisionLane} lane */
const laneColour = lane => (lane.is_action ? "kind0" : "kind1");

/** @param {Canvas} canvas @returns {Probe} */
function drawDecisions({svg, box, x}) {
  const lanes = report.decisions;
  lanes.forEach((lane, i) => {
    const y = box.top + (i + 0.5) * LANE_HEIGHT;
    label(svg, fitted(lane.kind.replace(/-/g, " "), box.left - 10), {
      x: box.left - 8,
      y,
      "text-anchor": "end",
      fill: colour("ink"),
    });
    label(svg, showNumber(lane.count), {x: box.right + 5, y, "font-size": 11});
    shape(svg, "line", {x1: box.left, x2: box.right, y1: y, y2: y, stroke: colour("rule")});
    const places = new Set(
      lane.kept
        .filter(([seconds]) => seconds >= view.from && seconds <= view.to)
        .map(([seconds]) => Math.round(Math.min(Math.max(x(seconds), box.left + 1), box.right - 1))),
    );
    const mark = lane.is_action ? "m-1,-7h2v14h-2z" : "m0,-5l5,5l-5,5l-5,-5z";
    shape(svg, "path", {
      d: [...places].map(place => `M${place},${y}${mark}`).join(""),
      fill: colour(laneColour(lane)),
    });
  });
  return (seconds, y) => {
    const lane = lanes[Math.min(Math.max(Math.floor((y - box.top) / LANE_HEIGHT), 0), lanes.length - 1)];
    const near = lane.kept
      .filter(([time]) => Math.abs(x(time) - x(seconds)) <= 6)
      .sort((a, b) => Math.abs(a[0] - seconds) - Math.abs(b[0] - seconds));
    if (!near.length) return [];
    return [
      showMoment(near[0][0]),
      ...near.slice(0, 3).map(([, sentence]) => sentence),
      near.length > 3 ? `And ${showNumber(near.length - 3)} more: zoom in, or open the list below.` : null,
    ];
  };
}

/** The decisions in view that hold the words typed. */
function decisionList() {
  const search = Object.assign(document.createElement("input"), {
    type: "search",
    placeholder: "A task, a node or any word",
  });
  search.setAttribute("aria-label", "Search the decisions");
  const all = report.decisions
    .flatMap(lane => lane.kept.map(([seconds, sentence]) => ({lane, seconds, sentence})))
    .sort((a, b) => a.seconds - b.seconds);
  const list = element("div");
  const fill = () => {
    const words = search.value.toLowerCase();
    const found = all.filter(
      ({lane, seconds, sentence}) =>
        seconds >= view.from && seconds <= view.to && `${lane.kind} ${sentence}`.toLowerCase().includes(words),
    );
    list.replaceChildren(
      table(found.slice(0, MOST_LISTED_DECISIONS), [
        ["Time", row => showMoment(row.seconds)],
        ["Kind", row => withSwatch(laneColour(row.lane), row.lane.kind), "words"],
        ["What, and why", row => row.sentence, "words"],
      ]),
      note(
        found.length > MOST_LISTED_DECISIONS
          ? `The first ${MOST_LISTED_DECISIONS} of ${showNumber(found.length)}.`
          : "",
      ),
    );
  };
  search.addEventListener("input", fill);
  onZoom.push(fill);
  fill();
  return [search, list];
}

addSection({
  id: "decisions",
  link: "Decisions",
  title: "The controller's decisions",
  when: () => report.decisions.length,
  build(section) {
    const isSample = report.decisions.some(lane => lane.kept.length < lane.count);
    section.append(hint("Point at a mark for its reason."));
    if (isSample)
      section.append(note(`The busiest rows are an even sample; “wattflow explain ${report.run}” tells every one.`));
    addTimeChart(section, {
      name: "decisions",
      title: "The controller's decisions",
      height: report.decisions.length * LANE_HEIGHT,
      draw: drawDecisions,
      keys: () => [
        {name: "Did", fill: colour("kind0")},
        {name: "Found", fill: colour("kind1")},
      ],
    });
    section.append(folded("The decisions in view, as a list", decisionList));
  },
});
