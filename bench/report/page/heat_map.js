// Grids of a sweep's points, coloured on one logarithmic scale by the figure that is chosen.

function drawGrids(grids, select) {
  const cells = grids.flatMap(({ rows }) => rows.flatMap((row) => row.cells));
  const logs = cells.filter((cell) => cell?.value > 0).map((cell) => Math.log(cell.value));
  const [low, high] = [Math.min(...logs), Math.max(...logs)];
  const heatOf = (value) => (value > 0 && high > low ? (Math.log(value) - low) / (high - low) : 0);
  const colourOf = (value) =>
    value == null ? "var(--wash)" : `color-mix(in srgb, var(--framework) ${8 + 62 * heatOf(value)}%, var(--paper))`;

  const drawCell = (cell) => {
    if (!cell) return html("td", {});
    const button = html("button", { title: cell.tip, click: () => select(cell.point) }, cell.text);
    return html("td", { style: `background: ${colourOf(cell.value)}`, class: cell.is_under ? "under" : null }, button);
  };
  const heading = (text) => html("th", {}, text);
  return grids.map(({ title, lengths, rows }) => {
    const table = html(
      "table",
      { class: "heat" },
      lengths.length > 0 && html("tr", {}, ["", ...lengths].map(heading)),
      rows.map((row) => html("tr", {}, heading(row.heading), row.cells.map(drawCell))),
    );
    return html("div", { class: "scroller" }, html("h3", {}, title), table);
  });
}

function drawHeatMaps({ name, figures }, select) {
  const maps = html("div", { class: "maps" });
  const show = (index) => maps.replaceChildren(...drawGrids(figures[index].grids, select));
  show(0);
  return [menu(name, figures, show), maps];
}
