// Each side's modules end to end, in the order that they run, with their children below them.

// A module with only one child shares its row. What a module does itself is a gap among its children: in the place of
// those that it has absorbed, or else after them.
function layOutSpans(node, lane, start, level, prefix = "") {
  const word = prefix + node.label;
  const timed = node.children.filter((child) => child.us[lane] > 0);
  if (node.children.length === 1 && timed[0]?.children.length && timed[0].us[lane] > 0.98 * node.us[lane])
    return layOutSpans(timed[0], lane, start, level, `${word}.`);
  const spans = [{ node, word, start, level }];
  const absorbed = node.children.find((child) => child.us[lane] <= 0 && child.is_absorbed);
  for (const child of node.children) {
    if (child === absorbed) start += node.us[lane] - timed.reduce((sum, each) => sum + each.us[lane], 0);
    if (child.us[lane] <= 0) continue;
    spans.push(...layOutSpans(child, lane, start, level + 1));
    start += child.us[lane];
  }
  return spans;
}

function drawLanes(name, root, colours, zoomTo) {
  const [rowHeight, letterWidth] = [17, 6.4];
  const x = (us) => (CHART_WIDTH * us) / Math.max(...root.us);
  let y = 0;
  const lanes = colours.map((colour, lane) => {
    const top = y + 22;
    const spans = root.us[lane] > 0 ? layOutSpans(root, lane, 0, 0) : [];
    y = top + rowHeight * (1 + Math.max(0, ...spans.map((span) => span.level))) + 6;
    const drawSpan = ({ node, word, start, level }) => {
      const place = { x: x(start), y: top + level * rowHeight, width: x(node.us[lane]), height: rowHeight };
      const look = { class: "span", fill: `var(--${colour})`, "fill-opacity": level % 2 ? 0.82 : 1 };
      const room = Math.floor((place.width - 4) / letterWidth);
      const shown = word.length <= room ? word : room >= 4 ? `${word.slice(0, room - 1)}…` : "";
      return [
        svg("rect", { ...place, ...look, click: () => zoomTo(node) }, tip(node.tip)),
        shown && label(place.x + 3, place.y + 12.5, shown, "inside"),
      ];
    };
    return svg("g", { class: "lane" }, label(0, top - 6, root.headings[lane], "strong"), spans.map(drawSpan));
  });
  return chart(name, y, lanes);
}

function drawTimeline({ name, way_back: wayBack, colours, model }) {
  const view = html("div", {});
  const back = html("button", { click: () => zoomTo(model) }, html("u", {}, wayBack));
  const zoomTo = (node) =>
    view.replaceChildren(
      node === model ? "" : html("p", {}, `${node.name} `, back),
      drawLanes(name, node, colours, zoomTo),
    );
  zoomTo(model);
  return view;
}
