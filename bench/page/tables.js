// A few baselines have their columns among the rest. More would not fit, and get a table of their own.
function drawPointsTable(results) {
  if (results.length < 2) return null;
  const names = new Set(results.flatMap((result) => (result.baselines ?? []).map((side) => side.name)));
  const ifItVaries = (valueOf) => (new Set(results.map(valueOf)).size > 1 ? valueOf : () => null);
  const point = [
    ["label", ifItVaries((result) => result.label)],
    ["model", ifItVaries((result) => result.model)],
    ["dtype", ifItVaries((result) => result.dtype)],
    ["batch", (result) => result.batch, whole],
    ["seq", (result) => (isOfImages(result) ? null : result.seq), whole],
    ["padding", (result) => (paddingOf(result) ? 1 - result.real_tokens / result.padded_tokens : null), percent],
  ];
  const device = ["device", ifItVaries(deviceOf)];
  const ratios = [...names].map((name) => [
    sideName({ name }),
    (result) => baselineOf(result, name)?.ratio?.value,
    times,
  ]);
  const remarksOn = (result) =>
    warningsOf(result)
      .map((warning) => (result.error ? warning : warning.split(":")[0]))
      .join(" ");
  const areApart = ratios.length > 3;
  return section(
    "points",
    "All points",
    names.size ? "A baseline's column is its time over floorline's." : "",
    sortableTable(
      [
        ...point,
        ["floorline µs", medianOf, micros],
        ["floor µs", floorOf, micros],
        ["peak", (result) => result.peak_bytes, scaled("B")],
        ...(areApart ? [] : ratios),
        ["overhead", overheadOf, percent],
        device,
        ["host", ifItVaries((result) => result.environment.host)],
        ["remarks", remarksOn],
      ],
      results,
    ),
    areApart && [html("h3", {}, "Baselines"), sortableTable([...point, ...ratios, device], results)],
  );
}

function drawSidesTable(result) {
  if (!result.baselines) return null;
  const remarkOn = (side) =>
    side.error
      ? `not run: ${side.error}`
      : [
          side !== result && side.agrees === false && "outputs disagree",
          side.remark,
          side.noisy && "noisy",
          side.other_tokens && `chose ${side.other_tokens} other tokens`,
        ]
          .filter(Boolean)
          .join(", ");
  return section(
    "sides",
    "Every side",
    "A ratio is that side's time over floorline's. Errors are between its outputs and floorline's.",
    sortableTable(
      [
        ["side", sideName],
        ["median µs", medianOf, micros],
        ["device µs", (side) => side.device_us?.median, micros],
        ["runs", (side) => side.latency_us.count, whole],
        ["ratio", (side) => side.ratio?.value, times],
        ["at least", (side) => side.ratio?.low, times],
        ["at most", (side) => side.ratio?.high, times],
        ["relative error", (side) => side.relative_error, exponent],
        ["largest error", (side) => side.max_abs_error, exponent],
        ["compile", (side) => medianOf(side) && side.compile_us, duration],
        ["remarks", remarkOn],
      ],
      [result, ...result.rungs, ...result.baselines],
    ),
  );
}

function drawLayersTable(result) {
  if (!result.ladder?.layers.length) return null;
  return section(
    "layers",
    "The ladder of each layer",
    "In µs, children included. A fused layer's time is in the step that absorbed it, and these floors include activations.",
    sortableTable(
      [
        ["layer", (layer) => layerName(layer) || "total"],
        ["PyTorch", (layer) => layer.pytorch_us, micros],
        ["floorline", (layer) => (layer.fused_into == null ? layer.floorline_us : null), micros],
        ["ops", (layer) => layer.op_calls, whole],
        ...Object.entries({
          framework: "framework",
          launch: "launch",
          kernel_difference: "kernel diff",
          missing_fusion: "fusion",
          kernel_choice: "choice",
          padding: "padding",
          distance_to_floor: "distance",
          floor: "floor",
        }).map(([key, heading]) => [heading, (layer) => layer.parts_us[key] || null, micros]),
      ],
      result.ladder.layers,
    ),
  );
}

function drawStepsTable(result) {
  const steps = stepsOf(result);
  if (!steps.length) return null;
  return section(
    "steps",
    "floorline's steps",
    "What it launches in one pass.",
    sortableTable(
      [
        ["step", (step) => step.id],
        ["phase", (step) => step.phase],
        ["work", (step) => step.work],
        ["kernel", (step) => step.variant],
        ["µs", (step) => step.time_us, micros],
        ["share", (step) => step.share, percent],
        ["floor µs", (step) => step.floor_us, micros],
        ["above it", (step) => (step.time_us == null ? null : step.time_us - step.floor_us), micros],
        ["bound", (step) => step.bound],
      ],
      steps,
    ),
  );
}

function drawEnvironment(result) {
  const { environment } = result;
  const versions = Object.assign({}, environment.versions, ...(result.baselines ?? []).map((side) => side.versions));
  const facts = {
    command: environment.command?.join(" "),
    device: deviceOf(result),
    host: [environment.host, environment.system, environment.slurm_job && `Slurm job ${environment.slurm_job}`]
      .filter(Boolean)
      .join(", "),
    date: environment.date,
    floorline: `${environment.version} (${environment.commit})`,
    versions: Object.entries(versions)
      .map((entry) => entry.join(" "))
      .join(", "),
    settings: ["fuse", "launch", "kernels", "tune", "pdl", "padding"]
      .filter((key) => result[key])
      .map((key) => `${key} ${result[key]}`)
      .join(", "),
    method: "Medians of runs with hot caches. Tokenizing and copies to and from the device are not counted.",
  };
  return section(
    "environment",
    "How it was measured",
    "",
    html(
      "table",
      { class: "facts" },
      Object.entries(facts).map(
        ([name, value]) => value && html("tr", {}, html("th", {}, name), html("td", {}, value)),
      ),
    ),
  );
}
