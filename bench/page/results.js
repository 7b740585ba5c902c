// Reading a result. docs/results.md has its keys, and the page gets those that bench/results/page.cpp lists.

const PARTS = {
  framework: "framework overhead",
  launch: "launch overhead",
  kernel_difference: "kernel difference",
  missing_fusion: "missing fusion",
  kernel_choice: "kernel choice",
  padding: "padding",
  distance_to_floor: "distance to the floor",
  floor: "floor",
};

const medianOf = (side) => side.latency_us?.median;
const isOfImages = (result) => result.head === "image-classification";
const sideName = (side) => (side.name === "floorline" ? "floorline again" : (side.name ?? "floorline"));
const baselineOf = (result, name) => result.baselines?.find((side) => side.name === name);
const floorOf = (result) => result.ladder?.parts.at(-1).us ?? result.floor_us; // A ladder's has no padding.
const paddingOf = (result) =>
  result.real_tokens < result.padded_tokens && `${whole(result.real_tokens)} of ${whole(result.padded_tokens)} tokens are real`;

function shapeOf(result) {
  if (isOfImages(result)) return `${result.batch} image${result.batch === 1 ? "" : "s"}`;
  return `${result.batch} x ${result.seq}${result.new_tokens ? ` + ${result.new_tokens} new` : ""}`;
}

function deviceOf({ environment: { device = {} } }) {
  return device.threads ? `${device.name}, ${device.threads} thread${device.threads === 1 ? "" : "s"}` : device.name;
}

const nameOf = (result) =>
  [result.label, result.model, result.dtype, result.backward && "forward and backward", result.dropout && "with dropout"]
    .filter(Boolean)
    .join(", ");

function overheadOf(result) {
  const parts = result.ladder?.parts.filter(({ name }) => name === "framework" || name === "launch");
  return parts?.reduce((sum, part) => sum + part.share, 0);
}

// Every step that was timed, with its time in one pass.
function stepsOf(result) {
  return [
    ["", result],
    ["prefill", result.prefill],
    ["decode", result.decode],
  ].flatMap(([phase, pass]) => (pass?.steps ?? []).map((step) => ({ ...step, phase, passes: pass.passes ?? 1 })));
}

function warningsOf(result) {
  const layer = result.first_differing_layer;
  const unequal = result.ladder?.unequal_kernels?.length;
  return [
    result.error && `Not run: ${result.error}`,
    result.environment.emulated && "The GPU was emulated, so nothing was timed.",
    result.agrees === false && `The outputs disagree${layer ? `, first in ${layer.name}` : ""}.`,
    [result, ...(result.baselines ?? [])].some((side) => side.noisy) &&
      "Noisy: times varied widely, or other work had the processors.",
    result.environment.ceilings?.was_busy && "Floors too high: the ceilings were measured on a busy machine.",
    ...(result.unused_variants ?? []).map((variant) => `No step ran ${variant}.`),
    (result.throttled_rounds || result.throttled_runs) && "The device was throttled for part of the time.",
    unequal &&
      `eager and cuda-graph launch different kernels (${unequal}), so framework overhead includes that difference.`,
    result.baselines &&
      result.device === "cpu" &&
      result.dtype !== "fp32" &&
      "In 16 bits on a CPU the arithmetic differs: floorline narrows only its weights, and PyTorch its activations too.",
    result.baselines &&
      result.computed_tokens < result.padded_tokens &&
      "floorline leaves the padding out, and so does less work than the baselines.",
  ].filter(Boolean);
}
