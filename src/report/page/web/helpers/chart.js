// What every chart shares. Colours and fonts are attributes of the SVG, so that it can be saved as it stands.

const FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, Arial, sans-serif";
const FONT_SIZE = 12;

/** @type {Map<string, string>} */
const colours = new Map();

/** @param {string} name of a colour in page.css */
function colour(name) {
  const key = `${document.documentElement.dataset.theme} ${name}`;
  if (!colours.has(key))
    colours.set(key, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim());
  return colours.get(key) || "";
}

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = `${FONT_SIZE}px ${FONT}`;

/** @param {string} text */
const textWidth = text => ruler.measureText(text).width;

/**
 * Shortened to fit.
 * @param {string} text
 * @param {number} width
 */
function fitted(text, width) {
  let most = Math.min(text.length, Math.ceil(width / 4));
  while (most > 2 && textWidth(shorten(text, most)) > width) most--;
  return shorten(text, most);
}

/** @param {D3Selection} parent @param {string} tag @param {Record<string, string | number>} attributes */
function shape(parent, tag, attributes) {
  const made = parent.append(tag);
  for (const [name, value] of Object.entries(attributes))
    made.attr(name, typeof value === "number" ? Math.round(value * 100) / 100 : value);
  return made;
}

/** @param {D3Selection} parent @param {string} text @param {Record<string, string | number>} attributes */
function label(parent, text, attributes) {
  // XML, which a saved chart is, can hold no control character.
  return shape(parent, "text", {fill: colour("muted"), dy: "0.35em", ...attributes}).text(
    text.replace(/[^ -\ufffd]/g, "\ufffd"),
  );
}

/** @param {D3Selection} made @param {TipLine[]} lines */
function tipOn(made, lines) {
  made.node().addEventListener("pointermove", (/** @type {MouseEvent} */ event) => showTip(event, lines));
  made.node().addEventListener("pointerleave", (/** @type {MouseEvent} */ event) => showTip(event, []));
}

/**
 * Stripes, which tell a state from a kind without another colour.
 * @param {D3Selection} svg
 * @param {number} angle
 */
function stripes(svg, angle) {
  const id = `${svg.attr("id")}-stripes${angle}`;
  if (svg.select(`#${id}`).empty()) {
    const pattern = shape(svg, "pattern", {
      id,
      width: 4,
      height: 4,
      patternUnits: "userSpaceOnUse",
      patternTransform: `rotate(${angle})`,
    });
    shape(pattern, "rect", {width: 1.6, height: 4, fill: colour("ink")});
  }
  return `url(#${id})`;
}

/** @typedef {{name: string, fill: string, stroke?: string, isLine?: boolean}} Key */

/**
 * Returns its height.
 * @param {D3Selection} svg
 * @param {Key[]} keys
 * @param {number} left
 * @param {number} right
 */
function drawLegend(svg, keys, left, right) {
  let x = left,
    y = 8;
  for (const key of keys) {
    const name = fitted(key.name, 220),
      width = textWidth(name) + 34;
    if (x > left && x + width > right) [x, y] = [left, y + 20];
    const height = key.isLine ? 2.5 : 12;
    shape(svg, "rect", {x, y: y - height / 2, width: 12, height, rx: 2, fill: key.fill, stroke: key.stroke || "none"});
    label(svg, name, {x: x + 17, y, fill: colour("ink")});
    x += width;
  }
  return keys.length ? y + 20 : 20;
}

/** @param {D3Selection} parent @param {any} axis one of D3's @param {number} x @param {number} y */
function drawAxis(parent, axis, x, y) {
  const group = shape(parent, "g", {transform: `translate(${x},${y})`}).call(axis.tickSizeOuter(0).tickPadding(6));
  group.attr("font-size", null).attr("font-family", null);
  group.select(".domain").remove();
  group.selectAll("line").attr("stroke", colour("rule"));
  group.selectAll("text").attr("fill", colour("muted"));
}

/** @typedef {{left: number, right: number, top: number, bottom: number}} Box */

/**
 * The same scale in the unit that suits it, and a title that names that.
 * @param {D3Scale} scale
 * @param {string} title
 * @param {Units} [units]
 */
function inUnits(scale, title, units) {
  const [low, high] = scale.domain();
  const [factor, name] = units ? unitFor(high / (units === SECONDS ? 2.5 : 1), units) : [1, ""];
  return {scale: scale.copy().domain([low / factor, high / factor]), title: name ? `${title} (${name})` : title};
}

/**
 * @param {D3Selection} svg
 * @param {Box} box
 * @param {D3Scale} x
 * @param {string} title
 * @param {Units} [units]
 */
function drawBottomAxis(svg, box, x, title, units) {
  const axis = inUnits(x, title, units),
    ticks = Math.max((box.right - box.left) / 100, 2);
  drawAxis(
    svg,
    d3
      .axisBottom(axis.scale)
      .ticks(ticks)
      .tickSize(box.top - box.bottom),
    0,
    box.bottom,
  );
  label(svg, axis.title, {x: (box.left + box.right) / 2, y: box.bottom + 31, "text-anchor": "middle"});
}

/**
 * Draws an axis from 0 or below, and returns its scale.
 * @param {D3Selection} svg @param {Box} box
 * @param {{title: string, low?: number, high: number, units?: Units, onRight?: boolean, isWhole?: boolean}} options
 */
function drawSideAxis(svg, box, {title, low = 0, high, units, onRight, isWhole}) {
  const y = d3
    .scaleLinear()
    .domain([low, high > low ? high + (high - low) * 0.03 : low + 1])
    .range([box.bottom, box.top]);
  const axis = inUnits(y, title, units),
    count = Math.max((box.bottom - box.top) / 45, 2);
  const ticks = (onRight ? d3.axisRight : d3.axisLeft)(axis.scale)
    .ticks(count)
    .tickSize(onRight ? 4 : box.left - box.right);
  if (isWhole) ticks.tickValues(axis.scale.ticks(count).filter(Number.isInteger)).tickFormat(showNumber);
  drawAxis(svg, ticks, onRight ? box.right : box.left, 0);
  const x = onRight ? box.right + 50 : Math.max(box.left - 58, 7);
  label(svg, axis.title, {
    transform: `translate(${x},${(box.top + box.bottom) / 2}) rotate(-90)`,
    "text-anchor": "middle",
  });
  return y;
}

/** @param {SVGSVGElement} svg @param {string} name */
function saveSvg(svg, name) {
  const copy = /** @type {SVGSVGElement} */ (svg.cloneNode(true));
  const {width, height} = svg.viewBox.baseVal;
  d3.select(copy).attr("width", width).attr("height", height).selectAll(".pointer").remove();
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(copy)], {type: "image/svg+xml"}));
  link.download = `${report.run}-${name}.svg`;
  link.click();
}

/** @type {(() => void)[]} */
const charts = [];

/** While printing, charts are drawn at this share of their width on the screen, so that their text stays readable. */
const paper = {scale: 1};

/**
 * `draw` is called again whenever the width or the colours change, and returns the chart's height.
 * @param {HTMLElement} parent
 * @param {{name: string, title: string, showsTitle?: boolean, draw: (svg: D3Selection, width: number) => number}} chart
 */
function addChart(parent, {name, title, showsTitle, draw}) {
  const save = element("button", "Save SVG");
  const figure = element("figure", ...(showsTitle ? [element("figcaption", title)] : []), save);
  parent.append(figure);
  const svg = shape(d3.select(figure), "svg", {
    id: `chart-${name}`,
    role: "img",
    "aria-label": title,
    "font-family": FONT,
    "font-size": FONT_SIZE,
  });
  save.addEventListener("click", () => saveSvg(svg.node(), name));
  const redraw = () => {
    const width = Math.max(figure.clientWidth * paper.scale, 480);
    svg.node().replaceChildren();
    shape(svg, "rect", {width: "100%", height: "100%", fill: colour("card")});
    svg.attr("viewBox", `0 0 ${width} ${Math.ceil(draw(svg, width))}`);
  };
  charts.push(redraw);
  return redraw;
}
