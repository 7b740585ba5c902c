// Each side's modules end to end, in the order that they run, with their children below them.

// A range may have a module's name.
function layerName(layer) {
  return layer.kind === "range" ? `[${layer.name}]` : layer.name;
}

function growModuleTree(layers) {
  const nodes = new Map();
  for (const layer of layers) {
    const node = { ...layer, name: layerName(layer), children: [] };
    nodes.set(node.name, node);
    const parent = layer.name.slice(0, Math.max(layer.name.lastIndexOf("."), 0)) || (layer.range && `[${layer.range}]`);
    if (layer.name) nodes.get(parent || "")?.children.push(node);
  }
  return nodes;
}

function timelineLanes(result) {
  const ours = { name: "floorline", key: "floorline_us", colour: "floorline" };
  if (result.ladder?.layers.length)
    return [result.ladder.layers, [{ name: "PyTorch eager", key: "pytorch_us", colour: "pytorch" }, ours]];
  const layers = [result.total ?? {}, ...(result.layers ?? []).filter((layer) => layer.kind === "module")];
  return [layers.map((layer) => ({ ...layer, floorline_us: layer.time_us })), [ours]];
}

// A module with only one child shares its row. What a module does itself is a gap among its children: in the place of
// those that it has absorbed, or else after them.
function layOutSpans(node, key, start, level, prefix = "") {
  const word = prefix + (node.name.split(".").pop() || "model");
  const timed = node.children.filter((child) => child[key] > 0);
  if (node.children.length === 1 && timed[0]?.children.length && timed[0][key] > 0.98 * node[key])
    return layOutSpans(timed[0], key, start, level, `${word}.`);
  const spans = [{ node, word, start, level }];
  const absorbed = node.children.find((child) => !(child[key] > 0) && child.fused_into === node.name);
  for (const child of node.children) {
    if (child === absorbed) start += node[key] - timed.reduce((sum, each) => sum + each[key], 0);
    if (!(child[key] > 0)) continue;
    spans.push(...layOutSpans(child, key, start, level + 1));
    start += child[key];
  }
  return spans;
}

function drawLanes(root, lanes, zoomTo) {
  const [rowHeight, letterWidth] = [17, 6.4];
  const longest = Math.max(...lanes.map(({ key }) => root[key]));
  const x = (us) => (CHART_WIDTH * us) / longest;
  let y = 0;
  const drawn = lanes.map(({ name, key, colour }) => {
    const top = y + 22;
    const spans = root[key] > 0 ? layOutSpans(root, key, 0, 0) : [];
    y = top + rowHeight * (1 + Math.max(0, ...spans.map((span) => span.level))) + 6;
    return svg(
      "g",
      { class: "lane" },
      label(0, top - 6, `${name}: ${duration(root[key] ?? 0)}`, "strong"),
      spans.map(({ node, word, start, level }) => {
        const place = { x: x(start), y: top + level * rowHeight, width: x(node[key]), height: rowHeight };
        const both = lanes.map((lane) => `${lane.name}: ${micros(node[lane.key] ?? 0)} µs`).join("\n");
        const room = Math.floor((place.width - 4) / letterWidth);
        const shown = word.length <= room ? word : room >= 4 ? `${word.slice(0, room - 1)}…` : "";
        return [
          svg(
            "rect",
            {
              ...place,
              class: "span",
              fill: `var(--${colour})`,
              "fill-opacity": level % 2 ? 0.82 : 1,
              click: () => zoomTo(node.name),
            },
            tip(`${node.name || "model"}\n${both}`),
          ),
          shown && label(place.x + 3, place.y + 12.5, shown, "inside"),
        ];
      }),
    );
  });
  return chart("Each side's layers on one time axis", y, drawn);
}

function drawTimeline(result) {
  const [layers, lanes] = timelineLanes(result);
  if (!(layers[0].floorline_us > 0)) return null;
  const nodes = growModuleTree(layers);
  const view = html("div", {});
  const zoomTo = (name) =>
    view.replaceChildren(
      name &&
        html("p", {}, `${name} `, html("button", { click: () => zoomTo("") }, html("u", {}, "Show the whole model"))),
      drawLanes(nodes.get(name), lanes, zoomTo),
    );
  zoomTo("");
  return section(
    "timeline",
    "Layer by layer",
    `Typical times, laid end to end on one scale${result.new_tokens ? ", summed over all passes" : ""}. A gap is a module's own work. ` +
      "Click a layer to enlarge it.",
    view,
  );
}
