// A sweep's points as a grid of batches by lengths, for each model, precision and device.

function heatMeasures(results) {
  const names = new Set(results.flatMap((result) => (result.baselines ?? []).map((side) => side.name)));
  return [
    { name: "framework and launch overhead, of eager's time", valueOf: overheadOf, format: percent, isShare: true },
    ...[...names].map((name) => ({
      name: `${sideName({ name })} over floorline`,
      format: times,
      valueOf: (result) => baselineOf(result, name)?.ratio?.value,
    })),
    { name: "floorline's latency", valueOf: medianOf, format: duration },
    {
      name: "floorline over its floor",
      valueOf: (result) => medianOf(result) && medianOf(result) / result.floor_us,
      format: times,
    },
    { name: "floorline's peak memory", valueOf: (result) => result.peak_bytes, format: scaled("B") },
  ].filter(({ valueOf }) => results.some((result) => valueOf(result) != null));
}

// Results that would fall on the same cell, as from two files, go in grids of their own. One cell is no map.
function groupForGrids(results) {
  const groups = [];
  for (const result of results) {
    const title = `${nameOf(result)}${result.new_tokens ? `, ${result.new_tokens} new tokens` : ""}; ${deviceOf(result)}`;
    const hasRoom = (group) =>
      group.title === title && !group.members.some((other) => shapeOf(other) === shapeOf(result));
    if (!groups.some(hasRoom)) groups.push({ title, members: [] });
    groups.find(hasRoom).members.push(result);
  }
  return groups.filter(({ members }) => members.length > 1);
}

function drawGrid({ title, members }, measure, heatOf, threshold, select) {
  const sizes = (key) => [...new Set(members.map((result) => result[key]))].sort((a, b) => a - b);
  const drawCell = (result) => {
    if (!result) return html("td", {});
    const value = measure.valueOf(result);
    const colour =
      value != null && `background: color-mix(in srgb, var(--framework) ${8 + 62 * heatOf(value)}%, var(--paper))`;
    return html(
      "td",
      { style: colour || "background: var(--wash)", class: measure.isShare && value < threshold ? "under" : null },
      html(
        "button",
        { title: result.error ?? shapeOf(result), click: () => select(result) },
        result.error ? "not run" : measure.format(value) || "none",
      ),
    );
  };
  const hasLengths = !isOfImages(members[0]);
  return html(
    "div",
    { class: "scroller" },
    html("h3", {}, title),
    html(
      "table",
      { class: "heat" },
      hasLengths &&
        html(
          "tr",
          {},
          html("th", {}),
          sizes("seq").map((seq) => html("th", {}, `${seq} tokens`)),
        ),
      sizes("batch").map((batch) =>
        html(
          "tr",
          {},
          html("th", {}, `batch ${batch}`),
          sizes("seq").map((seq) => drawCell(members.find((result) => result.batch === batch && result.seq === seq))),
        ),
      ),
    ),
  );
}

function describeCrossover({ model, dtype, head, threshold, from, largest }) {
  const size = (point) => shapeOf({ ...point, head });
  return (
    `${model}, ${dtype}: ` +
    (from
      ? `the framework stops mattering from ${size(from)}, where overhead stays under ${100 * threshold}%.`
      : `the framework still matters at ${size(largest)}, where overhead is ${percent(largest.share)}.`)
  );
}

function drawHeatMaps(allResults, crossovers, select) {
  const groups = groupForGrids(allResults);
  const results = groups.flatMap(({ members }) => members);
  const measures = heatMeasures(results);
  const answers = crossovers.map((crossover) => paragraph(describeCrossover(crossover), "answer"));
  if (!measures.length) return answers;
  const grids = html("div", { class: "maps" });
  const show = (measure) => {
    const logs = results
      .map(measure.valueOf)
      .filter((value) => value > 0)
      .map(Math.log);
    const [low, high] = [Math.min(...logs), Math.max(...logs)];
    const heatOf = (value) => (value > 0 && high > low ? (Math.log(value) - low) / (high - low) : 0);
    grids.replaceChildren(...groups.map((group) => drawGrid(group, measure, heatOf, crossovers[0]?.threshold, select)));
  };
  show(measures[0]);
  return section(
    "sweep",
    "The sweep",
    "Click a cell to see that point below.",
    answers,
    html(
      "select",
      { "aria-label": "What the cells show", change: (event) => show(measures[event.target.selectedIndex]) },
      measures.map(({ name }) => html("option", {}, name)),
    ),
    grids,
  );
}
