// Making elements. A result's text only ever becomes a text node, never markup.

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
const paragraph = (text, style) => text && html("p", { class: style || null }, text);

function menu(name, choices, choose) {
  const options = choices.map((choice) => html("option", {}, choice.name));
  return html("select", { "aria-label": name, change: (event) => choose(event.target.selectedIndex) }, options);
}
