function describeAnswer(result) {
  const us = medianOf(result);
  if (us == null) return "";
  const eager = baselineOf(result, "eager");
  const padding = result.ladder?.parts.find(({ name }) => name === "padding");
  const floor =
    `floorline takes ${duration(us)}, and the floor${padding ? " with no padding" : ""} is ${duration(floorOf(result))}.` +
    (paddingOf(result) ? ` Only ${paddingOf(result)}.` : "");
  if (!result.ladder) return floor;
  const isEstimate = result.ladder.parts[0].is_estimate;
  return (
    `${isEstimate ? "About " : ""}${percent(overheadOf(result))} of PyTorch eager's ${duration(medianOf(eager))} is ` +
    `${isEstimate ? "the framework" : "the framework and its launches"}. ${floor}`
  );
}

function drawPoint(result) {
  return html(
    "div",
    { id: "point" },
    paragraph(describeAnswer(result), "answer"),
    warningsOf(result).map((warning) => paragraph(warning, "alarm")),
    [drawWaterfall, drawTimeline, drawRoofline, drawSidesTable, drawLayersTable, drawStepsTable, drawEnvironment].map(
      (draw) => draw(result),
    ),
  );
}

function drawReport({ title, results, crossovers }) {
  const distinct = (valueOf) => [...new Set(results.map(valueOf))].join("; ");
  const describe = (result) => `${nameOf(result)}, ${shapeOf(result)}`;
  const heading = title || (results.length === 1 ? describe(results[0]) : distinct((result) => result.model));
  document.title = `${heading} - floorline`;

  const detail = html("div", {});
  const picker = html(
    "select",
    { id: "picker", "aria-label": "The point shown", change: () => show(results[picker.selectedIndex]) },
    results.map((result) => html("option", {}, describe(result))),
  );
  const show = (result) => {
    picker.selectedIndex = results.indexOf(result);
    detail.replaceChildren(drawPoint(result));
  };
  const select = (result) => {
    show(result);
    picker.scrollIntoView({ behavior: "smooth" });
  };

  const main = document.querySelector("main");
  try {
    fill(main, {}, [
      html("h1", {}, heading),
      paragraph(distinct(deviceOf)),
      drawHeatMaps(results, crossovers, select),
      drawPointsTable(results),
      results.length > 1 && html("div", { class: "picker" }, picker),
      detail,
    ]);
    show(results.find((result) => !result.error) ?? results[0]);
  } catch (error) {
    main.append(paragraph(`These results are damaged, and cannot be drawn: ${error.message}`, "alarm"));
    throw error;
  }
}
