#include "bench/result/json.h"

#include "bench/result/crossover.h"
#include "kernels/cpu/bf16_unit.h"

namespace floorline {

void map_keys(JsonKeys& keys, Summary& value) { FLOORLINE_KEYS(median, mean, min, q1, q3, max, noise, count); }
void map_keys(JsonKeys& keys, Estimate& value) { FLOORLINE_KEYS(value, low, high); }
void map_keys(JsonKeys& keys, Rates& value) { FLOORLINE_KEYS(flops_per_second, bytes_per_second); }
void map_keys(JsonKeys& keys, Ceilings& value) { FLOORLINE_KEYS(flops_per_second, bytes_per_second, date, was_busy); }
void map_keys(JsonKeys& keys, Clocks& value) { FLOORLINE_KEYS(processor_mhz, memory_mhz); }
void map_keys(JsonKeys& keys, Fingerprint& value) { FLOORLINE_KEYS(config, weights, plugins, build, baselines); }
void map_keys(JsonKeys& keys, ProbeCost& value) { FLOORLINE_KEYS(share, error); }
void map_keys(JsonKeys& keys, SetupTimes& value) { FLOORLINE_KEYS(load, read, tokenize, plan, tune, pack, capture); }
void map_keys(JsonKeys& keys, SamplingSettings& value) { FLOORLINE_KEYS(temperature, top_k, top_p); }
void map_keys(JsonKeys& keys, LiveTensor& value) { FLOORLINE_KEYS(name, shape, dtype, bytes, last_reader); }
void map_keys(JsonKeys& keys, ArenaPeak& value) { FLOORLINE_KEYS(step, bytes, tensors); }
void map_keys(JsonKeys& keys, UnequalKernel& value) { FLOORLINE_KEYS(name, eager, cuda_graph); }
void map_keys(JsonKeys& keys, DifferingLayer& value) { FLOORLINE_KEYS(name, max_abs_error, relative_error); }
void map_keys(JsonKeys& keys, Shard& value) { FLOORLINE_KEYS(number, count); }
void map_keys(JsonKeys& keys, SweepPlan& value) { FLOORLINE_KEYS(finished, shard, options, points); }
void map_keys(JsonKeys& keys, NcuShares& value) { FLOORLINE_KEYS(compute, dram, occupancy); }
void map_keys(JsonKeys& keys, OverheadAtSize& value) { FLOORLINE_KEYS(batch, seq, share); }

// With no time it keeps its shape, so that a reader finds null at .median.
void map_keys(JsonKeys& keys, Latency& value) {
  if (!keys.when(value.is_timed())) return keys.derive("median", nullptr);
  map_keys(keys, static_cast<Summary&>(value));
  if (keys.when(!value.samples.empty())) FLOORLINE_KEYS(samples);
}

void map_keys(JsonKeys& keys, TimeSplit& value) {
  FLOORLINE_KEYS(total, kernels, gaps, copies, host);
  keys.derive("remainder", value.remainder());
}

void map_keys(JsonKeys& keys, DeviceInfo& value) {
  std::string kind = value.kind == DeviceKind::kCpu ? "cpu" : "cuda";
  keys.map("kind", kind);
  if (kind == "cuda" && value.kind == DeviceKind::kCpu) value.kind = DeviceKind::kCuda;
  FLOORLINE_KEYS(name, memory_bytes, cache_bytes);
  kind == "cuda" ? FLOORLINE_KEYS(index, compute_capability, multiprocessors) : FLOORLINE_KEYS(threads);
  std::string unit(name_in(cpu::kBf16UnitNames, value.bf16_unit));
  if (keys.when(value.bf16_unit != Bf16Unit::kOff)) keys.map("bf16_unit", unit);
  if (const auto read = value_in(cpu::kBf16UnitNames, unit); read && read != value.bf16_unit) value.bf16_unit = *read;
}

void map_keys(JsonKeys& keys, Environment& value) {
  FLOORLINE_KEYS(version, commit, command, date, system, host, slurm_job, visible_devices, cpu, device);
  keys.map("emulated", value.device.emulated);
  FLOORLINE_KEYS(versions, ceilings, process_peak_bytes);
}

void map_keys(JsonKeys& keys, Figures& value) {
  FLOORLINE_KEYS(output_shape, params, flops, bytes, time_us, forward_us, backward_us, spread_us, share);
  FLOORLINE_KEYS(flops_per_second, bytes_per_second, floor_us, bound, variants);
  FLOORLINE_KEYS(taken_bytes, freed_bytes, alive_bytes, saved_bytes, gradient_bytes);
  if (keys.when(value.host_us.has_value())) FLOORLINE_KEYS(host_us, no_floor_us);
  if (keys.when(value.nsys_us.has_value())) FLOORLINE_KEYS(nsys_us);
  if (keys.when(value.ncu.has_value())) FLOORLINE_KEYS(ncu);
}

void map_keys(JsonKeys& keys, Layer& value) {
  FLOORLINE_KEYS(name);
  map_keys(keys, static_cast<Figures&>(value));
  FLOORLINE_KEYS(kind, depth, fused_into, range, step_count);
}

void map_keys(JsonKeys& keys, StepKernel& value) {
  FLOORLINE_KEYS(name, kind, time_us);
  value.kind == "kernel" ? FLOORLINE_KEYS(grid, block, registers, shared_bytes) : FLOORLINE_KEYS(bytes);
}

void map_keys(JsonKeys& keys, ProfiledStep& value) {
  FLOORLINE_KEYS(name);
  map_keys(keys, static_cast<Figures&>(value));
  FLOORLINE_KEYS(id, range, op, work, backward, variant, kernels);
}

void map_keys(JsonKeys& keys, Row& value) {
  FLOORLINE_KEYS(name);
  map_keys(keys, static_cast<Figures&>(value));
  FLOORLINE_KEYS(leaf, blocks, fused_into, label, indent);
}

static void map_profile(JsonKeys& keys, Pass& value) {
  if (keys.when(value.total.has_value())) FLOORLINE_KEYS(total, layers);
  if (keys.when(!value.steps.empty())) FLOORLINE_KEYS(launching_us, steps);
  if (keys.when(value.arena_peak.has_value())) FLOORLINE_KEYS(rows, above_floor, arena_peak);
}

void map_keys(JsonKeys& keys, Pass& value) {
  FLOORLINE_KEYS(passes, flops, floor_bytes, floor_us, bytes_per_second, latency_us);
  if (keys.when(value.latency_us.is_timed())) FLOORLINE_KEYS(device_us, probed_latency_us);
  if (keys.when(value.total.has_value())) FLOORLINE_KEYS(wall_us);
  map_profile(keys, value);
}

void map_keys(JsonKeys& keys, LadderPart& value) {
  FLOORLINE_KEYS(name, us, low_us, high_us, share, within_noise, is_estimate);
}

void map_keys(JsonKeys& keys, PartTimes& value) {
  for (size_t part = 0; part < value.size(); ++part) keys.map(kPartKeys[part], value[part]);
}

void map_keys(JsonKeys& keys, LadderLayer& value) {
  FLOORLINE_KEYS(name, kind, range, pytorch_us, floorline_us, op_calls, kernels, fused_into);
  if (keys.when(value.backward_us.has_value()))
    FLOORLINE_KEYS(pytorch_forward_us, pytorch_backward_us, pytorch_saved_bytes, forward_us, backward_us, saved_bytes,
                   gradient_bytes);
  FLOORLINE_KEYS(parts_us);
}

void map_keys(JsonKeys& keys, Ladder& value) {
  FLOORLINE_KEYS(eager_us, floorline_us, parts, op_calls, all_op_calls, kernels, floorline_steps, unequal_kernels,
                 gemm_rates, layers);
}

void map_keys(JsonKeys& keys, SideResult& value) {
  FLOORLINE_KEYS(name, error, latency_us, cpu_wait_share, noisy, round_medians_us, warmup_runs);
  FLOORLINE_KEYS(max_abs_error, relative_error, agrees, other_tokens, device_us, peak_bytes);
  FLOORLINE_KEYS(compile_us, versions, remark, ratio);
}

void map_keys(JsonKeys& keys, Comparison& value) {
  FLOORLINE_KEYS(probed_cpu_wait_share, round_medians_us, compile_us, rounds, confidence, throttled_rounds);
  FLOORLINE_KEYS(keeps_throttled_rounds, ladder, why_no_ladder, baselines, rungs, max_abs_error, relative_error);
  FLOORLINE_KEYS(error_bound, agrees, first_differing_layer, why_no_differing_layer);
}

void map_keys(JsonKeys& keys, Crossover& value) {
  FLOORLINE_KEYS(model, dtype, device, head, threshold, from, smallest, largest);
}

void map_keys(JsonKeys& keys, Point& value) {
  FLOORLINE_KEYS(model, dtype, batch, seq);
  if (keys.when(value.model_commit.has_value())) FLOORLINE_KEYS(model_commit);
  if (keys.when(value.input_checksum.has_value())) FLOORLINE_KEYS(input_checksum);
}

// Neither has a run of floorline's to describe.
static void map_analysis_or_floor(JsonKeys& keys, Measurement& value) {
  const bool on_gpu = value.device == "cuda";
  FLOORLINE_KEYS(label, device, peaks, latency_us, params, flops, floor_bytes, floor_us, real_tokens, padded_tokens);
  keys.derive("gpu", value.peaks && on_gpu ? Json(value.peaks->name) : Json());
  if (value.roofline) {
    FLOORLINE_KEYS(head, backward, new_tokens, peak_bytes, weight_bytes, arena_bytes, kv_cache_bytes, prefill, decode);
  } else {
    keys.derive("device_index", on_gpu ? Json(value.environment.device.index) : Json());
    FLOORLINE_KEYS(noisy, warmup_runs, advice, environment, steps);
  }
  FLOORLINE_KEYS(total, layers, rows);
}

void map_keys(JsonKeys& keys, Measurement& value) {
  map_keys(keys, static_cast<Point&>(value));
  keys.flatten("busy_us", value.analysis);
  keys.flatten("compute_bound_batch", value.roofline);
  if (value.analysis || value.roofline) return map_analysis_or_floor(keys, value);

  FLOORLINE_KEYS(model_commit, label, head, backward, dropout, latency_us, peak_bytes, environment, fingerprint);
  if (keys.when(value.point.has_value())) FLOORLINE_KEYS(point, error, too_large);
  if (keys.when(value.new_tokens > 0)) FLOORLINE_KEYS(new_tokens);
  if (!keys.when(!value.error)) return;  // A point that did not run has only the keys that name it.

  FLOORLINE_KEYS(seeded_weights, random_weights, decoder_seq, real_tokens, padded_tokens, computed_tokens, device);
  for (const char* name : kSettings) keys.map(name, value.settings[name]);
  FLOORLINE_KEYS(probe, variants, params, flops, floor_bytes);
  FLOORLINE_KEYS(weight_bytes, arena_bytes, kv_cache_bytes, workspace_bytes, context_bytes);
  FLOORLINE_KEYS(why_no_cupti, probe_cost, wall_us, averaged_runs);
  if (keys.when(value.latency_us.is_timed())) {
    FLOORLINE_KEYS(device_us, probed_latency_us, floor_us, noisy, cpu_wait_share, machine_speed, warmup_runs);
    FLOORLINE_KEYS(throttled_runs, keeps_throttled_runs, only_throttled, clocks, setup_us);
    keys.derive("cache", "hot");
  } else if (value.comparison) {
    FLOORLINE_KEYS(noisy, warmup_runs);
    keys.derive("cpu_wait_share", nullptr);
  }
  if (keys.when(value.backward)) FLOORLINE_KEYS(forward_us, backward_us, saved_bytes, gradient_bytes);
  if (keys.when(value.new_tokens > 0))
    FLOORLINE_KEYS(sampling, time_to_first_token_us, tokens_per_second, prefill, decode);
  if (keys.when(value.point || !value.unused_variants.empty())) FLOORLINE_KEYS(unused_variants);
  map_profile(keys, value);
  if (keys.when(value.ncu.has_value())) FLOORLINE_KEYS(ncu);
  keys.flatten("baselines", value.comparison);
  if (keys.when(value.comparison.has_value())) FLOORLINE_KEYS(advice);
}

Json new_document(std::string_view kind, const Environment& environment) {
  return {{"schema", kResultSchema}, {"kind", kind}, {"environment", json_of(environment)}};
}

// Every point's in one list, without their samples.
static Json list_baselines(const std::vector<Measurement>& results) {
  Json list = Json::array();
  for (const Measurement& point : results) {
    if (!point.comparison) continue;
    for (SideResult baseline : point.comparison->baselines) {
      baseline.latency_us.samples.clear();
      Json& entry = list.emplace_back(json_of(baseline));
      entry.erase("round_medians_us");
      entry.update(json_of(Point{point.model, point.dtype, point.batch, point.seq}));
    }
  }
  return list;
}

Json document_of(const Result& result) {
  Json document = new_document(result.kind, result.environment), points = Json::array();
  for (const Measurement& point : result.results) {
    points.push_back(point.as_stored ? *point.as_stored : json_of(point));
    if (point.point) points.back()["point"] = *point.point;
    // It depends on the other points. An earlier release's point stays as it was.
    if (points.back().contains("advice")) points.back()["advice"] = json_of(point.advice);
  }
  if (result.kind == "profile") {
    document["trace_files"] = result.results.front().trace_files;
    document.update(points.front());
    return document;
  }
  if (result.kind == "bench" || result.kind == "compare") document["sweep"] = json_of(result.sweep);
  if (result.kind == "compare")
    document.update(
        {{"baselines", list_baselines(result.results)}, {"crossovers", json_of(find_crossovers(result.results))}});
  document["results"] = std::move(points);
  return document;
}

Result result_from(const Json& document) {
  Result result{.kind = document.at("kind"),
                .environment = read_as<Environment>(document.at("environment")),
                .sweep = read_as<std::optional<SweepPlan>>(field(document, "sweep"))};
  for (const Json& stored : result.kind == "profile" ? Json::array({document}) : document.at("results")) {
    Measurement& point = result.results.emplace_back(read_as<Measurement>(stored));
    if (!stored.contains("environment")) point.environment = result.environment;
    read_into(field(stored, "trace_files"), point.trace_files);
    point.as_stored = std::make_shared<const Json>(stored);
  }
  return result;
}

}  // namespace floorline
