// The ladder: PyTorch eager's time, stepping down part by part to nothing.

function waterfallRows(ladder) {
  const rung = (name, us, colour) => ({ name, us, from: us, to: 0, colour, isRung: true });
  const rows = [rung("PyTorch eager", ladder.eager_us, "pytorch")];
  let level = ladder.eager_us;
  const lowest = ladder.parts.some(({ name }) => name === "padding") ? "floorline, unpadded" : "floorline";
  for (const part of ladder.parts) {
    if (part.name === "padding") rows.push(rung("floorline, padded", level, "floorline"));
    if (part.name === "distance_to_floor") rows.push(rung(lowest, level, "floorline"));
    const colour = part.name in PARTS ? part.name : "floor";
    rows.push({ ...part, name: PARTS[part.name] ?? part.name, from: level, to: (level -= part.us), colour });
  }
  return rows;
}

function drawWaterfall(result) {
  const { ladder } = result;
  if (!ladder)
    return (
      result.why_no_ladder && section("waterfall", "Where PyTorch's time goes", `No ladder: ${result.why_no_ladder}`)
    );
  const [left, right, height] = [170, 690, 28];
  const rows = waterfallRows(ladder);
  const longest = Math.max(...rows.map((row) => row.from - Math.min(row.low_us ?? 0, 0)));
  const x = (us) => left + (right - left) * Math.max(0, Math.min(1, us / longest));

  const drawRow = (row, index) => {
    const y = index * height;
    const style = row.isRung ? "strong" : null;
    const remarks = [
      row.is_estimate && "estimate",
      row.within_noise && "in the noise",
      row.low_us === 0 && row.high_us === 0 && "same kernels",
      row.us < 0 && !row.within_noise && "negative",
    ];
    const hasInterval = row.low_us < row.high_us;
    const colour = `var(--${row.colour})`;
    return svg(
      "g",
      { class: row.isRung ? "rung" : "part" },
      tip(
        `${row.name}: ${micros(row.us)} µs${hasInterval ? `, interval ${micros(row.low_us)} to ${micros(row.high_us)}` : ""}`,
      ),
      label(row.isRung ? 0 : 12, y + 18, row.name, style),
      svg("rect", {
        x: x(Math.min(row.from, row.to)),
        y: y + 4,
        width: Math.max(1, Math.abs(x(row.from) - x(row.to))),
        height: 20,
        fill: colour,
        stroke: colour,
        "fill-opacity": row.us < 0 ? 0.2 : 1,
      }),
      hasInterval &&
        svg("path", {
          class: "mark",
          d: `M${x(row.from - row.high_us)} ${y + 10}v8m0 -4H${x(row.from - row.low_us)}m0 -4v8`,
        }),
      label(right + 120, y + 18, `${micros(row.us)} µs`, style, "end"),
      label(right + 186, y + 18, percent(row.us / ladder.eager_us), style, "end"),
      label(right + 198, y + 18, remarks.filter(Boolean).join(", "), "faint"),
    );
  };
  return section(
    "waterfall",
    "Where PyTorch's time goes",
    `Each step changes one thing, and its whisker is a ${Math.floor(100 * result.confidence + 1e-9)}% interval. PyTorch makes ` +
      `${whole(ladder.op_calls)} op calls and runs ${whole(ladder.kernels)} kernels; floorline runs ${whole(ladder.floorline_steps)} steps.`,
    chart("The ladder as a waterfall", rows.length * height, rows.map(drawRow)),
  );
}
