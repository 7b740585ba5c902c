// A long text wraps, after a name's dots and slashes if it can, so that it pushes no column out of the window.
function tableCell(style, text) {
  if (text.length <= 14) return html("td", { class: style }, text);
  const pieces = text.split(/(?<=[./:+])(?=\D)/).map((piece) => [piece, html("wbr", {})]);
  return html("td", { class: `${style ?? ""} long` }, pieces);
}

// A column of numbers has their values beside their texts. Empty cells sort last either way.
function drawTable({ title, columns }) {
  const styleOf = (column) => (column.values ? null : "text");
  const rows = (columns[0]?.texts ?? []).map((_, index) => {
    const cells = columns.map((column) => tableCell(styleOf(column), column.texts[index]));
    return html("tr", {}, cells);
  });
  const body = html("tbody", {}, rows);

  const sortBy = (heading, { texts, values }) => {
    const before = heading.getAttribute("aria-sort");
    const descends = before ? before === "ascending" : Boolean(values);
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
    const ascend = (a, b) =>
      values ? values[a] - values[b] : texts[a].localeCompare(texts[b], "en", { numeric: true });
    const order = (a, b) => (!texts[a] || !texts[b] ? !texts[a] - !texts[b] : descends ? ascend(b, a) : ascend(a, b));
    body.replaceChildren(...[...rows.keys()].sort(order).map((index) => rows[index]));
  };
  const headings = columns.map((column) => {
    const click = (event) => sortBy(event.currentTarget, column);
    return html("th", { class: styleOf(column), click }, html("button", {}, column.heading));
  });
  const table = html("table", { class: "sortable" }, html("thead", {}, html("tr", {}, headings)), body);
  return [title && html("h3", {}, title), html("div", { class: "scroller" }, table)];
}

// A fact is a text, or a command's words.
function drawFacts({ facts }) {
  const drawFact = ([name, value]) =>
    value.length > 0 && html("tr", {}, html("th", {}, name), html("td", {}, [value].flat().join(" ")));
  return html("table", { class: "facts" }, Object.entries(facts).map(drawFact));
}
