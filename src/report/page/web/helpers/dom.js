// The report's data, and the pieces of HTML that sections are made of.

/** @param {string} selector */
const pick = selector => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @type {RunReport} */
const report = JSON.parse(pick("#data").textContent || "");

/** @typedef {string | Node} Content A string is always text. */

/** @param {string} name a tag, with classes after dots @param {Content[]} children */
function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

/** @param {string} text */
const note = text => element("p.note", text);

/** @param {string} text on how to use the page, which paper has no need of */
const hint = text => element("p.note.hint", text);

/**
 * @typedef {object} Section
 * @property {string} id
 * @property {string} [title]
 * @property {string} [link] its name in the bar at the top
 * @property {() => unknown} [when] whether this run has anything for it
 * @property {(section: HTMLElement) => void} build
 */

/** @type {Section[]} */
const sections = [];

/**
 * Each file in sections/ calls this.
 * @param {Section} section
 */
function addSection(section) {
  sections.push(section);
}

/** @param {string} name of a colour in page.css, such as "kind0" @param {string} text */
function withSwatch(name, text) {
  const swatch = element("span.swatch");
  swatch.style.background = `var(--${name})`;
  return element("span", swatch, text);
}

/**
 * The name of a kind's colour.
 * @param {string} kind
 */
function colourOfKind(kind) {
  const last = report.timeline.running.length - 1;
  const place = report.kinds.slice(0, last).findIndex(each => each.kind === kind);
  return `kind${place < 0 ? last : place}`;
}

/**
 * The kind, or kinds, that have this colour.
 * @param {number} number
 */
function nameOfColour(number) {
  const last = report.timeline.running.length - 1;
  return number === last && report.kind_count > last + 1
    ? `${showNumber(report.kind_count - last)} other kinds`
    : report.kinds[number].label;
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {[heading: string, cell: (row: Row) => Content, style?: "words"][]} columns
 */
function table(rows, columns) {
  const tag = (/** @type {string} */ name, /** @type {string=} */ style) => (style ? `${name}.${style}` : name);
  const line = (/** @type {Row} */ row) =>
    element("tr", ...columns.map(([, cell, style]) => element(tag("td", style), cell(row))));
  const head = element("tr", ...columns.map(([heading, , style]) => element(tag("th", style), heading)));
  return element("div.scroll", element("table", element("thead", head), element("tbody", ...rows.map(line))));
}

/**
 * Content that is made when it is first opened.
 * @param {string} label
 * @param {() => Content[]} make
 */
function folded(label, make) {
  const details = element("details", element("summary", label));
  details.addEventListener("toggle", () => details.append(...make()), {once: true});
  return details;
}

/**
 * A label and its figure, a sentence, or nothing.
 * @typedef {[label: Content, figure: string] | string | null} TipLine
 */

/** @param {MouseEvent} event @param {TipLine[]} lines the first is the heading; none hides it */
function showTip(event, lines) {
  const tip = pick("#tooltip");
  tip.hidden = lines.length === 0;
  tip.replaceChildren(
    ...lines.flatMap((line, i) => {
      if (line === null) return [];
      if (typeof line === "string") return element("div", i ? line : element("strong", line));
      return element("div.row", element("span", line[0]), element("b", line[1]));
    }),
  );
  const {clientWidth, clientHeight} = document.documentElement,
    gap = 16;
  tip.style.left = "0";
  const left =
    event.clientX + gap + tip.offsetWidth < clientWidth ? event.clientX + gap : event.clientX - gap - tip.offsetWidth;
  tip.style.left = `${Math.max(left, 0)}px`;
  tip.style.top = `${Math.max(Math.min(event.clientY + gap, clientHeight - tip.offsetHeight - 4), 0)}px`;
}
