// Draws the parts that bench/report/page.h describes. `select` shows the point at a place in the results.

function draw(part, select) {
  if (Array.isArray(part)) return part.map((each) => draw(each, select));
  const drawers = {
    paragraph: ({ text, style }) => paragraph(text, style),
    section: ({ id, title, explanation, parts }) =>
      html("section", { id }, html("h2", {}, title), paragraph(explanation), draw(parts, select)),
    table: drawTable,
    facts: drawFacts,
    heat_maps: drawHeatMaps,
    waterfall: drawWaterfall,
    timeline: drawTimeline,
    roofline: drawRoofline,
  };
  return part && drawers[part.kind](part, select);
}

function drawReport({ title, parts, picker: pickerName, results }) {
  const detail = html("div", {});
  const show = (place) => {
    picker.selectedIndex = place;
    detail.replaceChildren(html("div", { id: "point" }, draw(results[place].parts)));
  };
  const select = (place) => {
    show(place);
    picker.scrollIntoView({ behavior: "smooth" });
  };
  const picker = fill(menu(pickerName, results, show), { id: "picker" }, []);

  document.title = `${title} - ${document.title}`;
  fill(document.querySelector("main"), {}, [
    html("h1", {}, title),
    draw(parts, select),
    results.length > 1 && html("div", { class: "picker" }, picker),
    detail,
  ]);
  const firstDone = results.findIndex((result) => !result.error);
  show(Math.max(firstDone, 0));
}
