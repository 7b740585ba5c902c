// Rate against arithmetic intensity, under the device's measured ceilings.

function logScale(ticks, from, to) {
  const [low, high] = [ticks[0].value, ticks.at(-1).value];
  return (value) => from + ((to - from) * Math.log(value / low)) / Math.log(high / low);
}

// Names stand in a column on the right, in the order of their dots' heights, so that none covers another.
function drawRoofline({ name, peak, bandwidth, dots, x_name: xName, x_ticks: xTicks, y_ticks: yTicks }) {
  const [left, right, top, bottom] = [100, 610, 12, Math.max(300, 18 * dots.length + 12)];
  const [x, y] = [logScale(xTicks, left, right), logScale(yTicks, bottom, top)];

  const drawDot = (dot, index) => {
    const row = top + 8 + (index * (bottom - top - 8)) / Math.max(dots.length, 8);
    const shown = dot.name.length > 42 ? `…${dot.name.slice(-41)}` : dot.name;
    return svg(
      "g",
      { class: "dot" },
      tip(dot.tip),
      svg("path", { class: "grid", d: `M${x(dot.x)} ${y(dot.y)}L${right + 14} ${row}` }),
      svg("circle", {
        cx: x(dot.x),
        cy: y(dot.y),
        r: dot.is_whole ? 6 : 3 + 8 * Math.sqrt(Math.min(1, dot.share)),
        fill: `var(--${dot.colour})`,
        "fill-opacity": dot.is_whole ? 1 : 0.65,
        stroke: "var(--paper)",
      }),
      label(right + 18, row + 4, shown, dot.is_whole ? "strong" : null),
      label(CHART_WIDTH, row + 4, dot.rate, "faint", "end"),
    );
  };
  return chart(
    name,
    bottom + 42,
    xTicks.map(({ value, text }) => [
      svg("path", { class: "grid", d: `M${x(value)} ${top}V${bottom}` }),
      label(x(value), bottom + 17, text, "faint", "middle"),
    ]),
    yTicks.map(({ value, text }) => [
      svg("path", { class: "grid", d: `M${left} ${y(value)}H${right}` }),
      label(left - 8, y(value) + 4, text, "faint", "end"),
    ]),
    label((left + right) / 2, bottom + 36, xName, "faint", "middle"),
    svg("path", {
      class: "mark",
      "stroke-width": 2,
      d: `M${left} ${y(bandwidth * xTicks[0].value)}L${x(peak / bandwidth)} ${y(peak)}H${right}`,
    }),
    dots.map(drawDot),
  );
}
