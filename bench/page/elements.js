// Making elements and wording numbers. A result's text only ever becomes a text node, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const CHART_WIDTH = 1030;
const chart = (name, height, ...children) =>
  html(
    "div",
    { class: "scroller", style: "max-height: none" },
    svg("svg", { viewBox: `0 0 ${CHART_WIDTH} ${height}`, role: "img", "aria-label": name }, children),
  );
const label = (x, y, text, style, anchor) => svg("text", { x, y, class: style, "text-anchor": anchor }, text);
const tip = (text) => svg("title", {}, text);
const paragraph = (text, style) => text && html("p", { class: style }, text);
const section = (id, title, explanation, ...children) =>
  html("section", { id }, html("h2", {}, title), paragraph(explanation), children);

const unlessNull = (format) => (value) => (value == null ? "" : format(value));
const figures = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
const micros = unlessNull((us) => us.toLocaleString("en", { minimumFractionDigits: 1, maximumFractionDigits: 1 }));
const whole = unlessNull((count) => count.toLocaleString("en", { maximumFractionDigits: 0 }));
const percent = unlessNull((share) => `${(100 * share).toFixed(1)}%`);
const times = unlessNull((ratio) => `${ratio.toFixed(2)}x`);
const exponent = unlessNull((error) => (error === 0 ? "0" : error.toExponential(1)));
const duration = unlessNull((us) =>
  Math.abs(us) >= 1e6
    ? `${figures(us / 1e6)} s`
    : Math.abs(us) >= 1e3
      ? `${figures(us / 1e3)} ms`
      : `${figures(us)} µs`,
);
const scaled = (unit) =>
  unlessNull((value) => {
    const power = Math.max(0, Math.min(5, Math.floor(Math.log10(value) / 3)));
    return `${figures(value / 1000 ** power)} ${["", "k", "M", "G", "T", "P"][power]}${unit}`;
  });

// A long text wraps, after a name's dots and slashes if it can, so that it pushes no column out of the window.
function tableCell(style, text) {
  if (String(text ?? "").length <= 14) return html("td", { class: style }, text);
  const pieces = String(text).split(/(?<=[./:+])(?=\D)/);
  return html(
    "td",
    { class: `${style ?? ""} long` },
    pieces.map((piece) => [piece, html("wbr", {})]),
  );
}

// A column is [heading, its value in a row, how to show that]. One with no way to show it is text, and one
// that no row fills is left out. Empty cells sort last either way.
function sortableTable(allColumns, rows) {
  const isEmpty = (value) => value == null || value === "";
  const columns = allColumns.filter(([, valueOf]) => rows.some((row) => !isEmpty(valueOf(row))));
  const styleOf = ([, , format]) => (format ? null : "text");
  const body = html("tbody", {});
  const list = (ordered) =>
    body.replaceChildren(
      ...ordered.map((row) =>
        html(
          "tr",
          {},
          columns.map((column) => {
            const [, valueOf, format = (text) => text] = column;
            return tableCell(styleOf(column), format(valueOf(row)));
          }),
        ),
      ),
    );

  const sortBy = (heading, [, valueOf, format]) => {
    const before = heading.getAttribute("aria-sort");
    const descends = before ? before === "ascending" : Boolean(format);
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
    const order = format ? (a, b) => a - b : (a, b) => String(a).localeCompare(String(b), "en", { numeric: true });
    list(
      [...rows].sort((first, second) => {
        const [a, b] = [valueOf(first), valueOf(second)];
        return isEmpty(a) || isEmpty(b) ? isEmpty(a) - isEmpty(b) : descends ? order(b, a) : order(a, b);
      }),
    );
  };
  const headings = columns.map((column) => {
    const heading = html(
      "th",
      { class: styleOf(column), click: () => sortBy(heading, column) },
      html("button", {}, column[0]),
    );
    return heading;
  });
  list(rows);
  return html(
    "div",
    { class: "scroller" },
    html("table", { class: "sortable" }, html("thead", {}, html("tr", {}, headings)), body),
  );
}
