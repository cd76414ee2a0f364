// Builds the sections, and wires up the bar at the top.

const PRINTED_WIDTH = 1000;

const drawCharts = () => charts.forEach(redraw => redraw());

/** @param {boolean} isDark */
function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  pick("#theme").textContent = isDark ? "Light" : "Dark";
  drawCharts();
}

function followTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  let isDark = system.matches,
    isChosen = false;
  pick("#theme").addEventListener("click", () => {
    isChosen = true;
    setTheme((isDark = !isDark));
  });
  system.addEventListener("change", () => isChosen || setTheme((isDark = system.matches)));
  addEventListener("beforeprint", () => {
    paper.scale = PRINTED_WIDTH / pick("main").clientWidth;
    setTheme(false);
  });
  addEventListener("afterprint", () => {
    paper.scale = 1;
    setTheme(isDark);
  });
  setTheme(isDark);
}

function followZoom() {
  /** @type {Record<string, [shift: number, factor: number]>} */
  const moves = {earlier: [-0.5, 1], later: [0.5, 1], "zoom-in": [0, 0.5], "zoom-out": [0, 2], whole: [0, Infinity]};
  for (const [id, [shift, factor]] of Object.entries(moves)) {
    const button = pick(`#${id}`),
      length = () => view.to - view.from;
    const enable = () => button.toggleAttribute("disabled", factor >= 1 && length() >= report.timeline.length_s);
    button.addEventListener("click", () => zoomTo((view.from + view.to) / 2 + shift * length(), length() * factor));
    onZoom.push(enable);
    enable();
  }
}

function followWidth() {
  let width = pick("main").clientWidth;
  new ResizeObserver(() => {
    if (width === pick("main").clientWidth) return;
    width = pick("main").clientWidth;
    drawCharts();
  }).observe(pick("main"));
}

for (const {id, title, link, when, build} of sections) {
  if (when && !when()) continue;
  const section = Object.assign(element("section", ...(title ? [element("h2", title)] : [])), {id});
  pick("main").append(section);
  build(section);
  if (link) pick("#links").append(Object.assign(element("a", link), {href: `#${id}`}));
}
document.title = `${shorten(report.name, 60)} · wattflow report`;
pick("footer").textContent =
  `Written by wattflow ${report.version}. Charts are drawn with D3 (© Mike Bostock, BSD licence).`;
followZoom();
followTheme();
followWidth();
