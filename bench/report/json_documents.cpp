#include "bench/report/json.h"
#include "bench/report/json_parts.h"

namespace floorline {
namespace {

Json json_of(const Summary& summary) {
  return {{"median", summary.median}, {"mean", summary.mean}, {"min", summary.min},     {"q1", summary.q1},
          {"q3", summary.q3},         {"max", summary.max},   {"noise", summary.noise}, {"count", summary.count}};
}

Json json_of(const Ceilings& ceilings) {
  return {{"flops_per_second", ceilings.flops_per_second},
          {"bytes_per_second", ceilings.bytes_per_second},
          {"date", ceilings.date},
          {"was_busy", ceilings.was_busy}};
}

Json json_of(const Rates& rates) {
  return {{"flops_per_second", rates.flops_per_second}, {"bytes_per_second", rates.bytes_per_second}};
}

Json json_of(const Clocks& clocks) {
  return {{"processor_mhz", clocks.processor_mhz}, {"memory_mhz", clocks.memory_mhz}};
}

template <typename Value>
Json json_of(const std::optional<Value>& value) {
  return value ? json_of(*value) : Json();
}

Json json_of(const DeviceInfo& device) {
  Json json{{"kind", device.kind == DeviceKind::kCpu ? "cpu" : "cuda"},
            {"name", device.name},
            {"memory_bytes", device.memory_bytes},
            {"cache_bytes", device.cache_bytes}};
  if (device.kind == DeviceKind::kCpu) {
    json["threads"] = device.threads;
  } else {
    json.update({{"index", device.index},
                 {"compute_capability", device.compute_capability},
                 {"multiprocessors", device.multiprocessors}});
  }
  return json;
}

Json times_json(const std::optional<Times>& times) {
  if (!times) return {{"latency_us", samples_json({})}};
  return {{"latency_us", samples_json(times->latency_samples_us)},
          {"device_us", json_of(times->device)},
          {"probed_latency_us", json_of(times->probed)}};
}

Json conditions_json(const Result& result) {
  const auto& [setup, measurement] = result;
  const Conditions& conditions = measurement.conditions;
  return {{"floor_us", or_null(result.floor_us())},
          {"cache", "hot"},
          {"noisy", measurement.is_noisy()},
          {"cpu_wait_share", conditions.cpu_wait.share()},
          {"machine_speed", json_of(conditions.machine_speed)},
          {"warmup_runs", conditions.warmup_runs},
          {"throttled_runs", conditions.throttled_runs},
          {"keeps_throttled_runs", conditions.keeps_throttled},
          {"only_throttled", conditions.only_throttled},
          {"clocks", json_of(conditions.clocks)},
          {"setup_us",
           {{"load", setup.load_us},
            {"read", setup.read_us},
            {"tokenize", setup.tokenize_us},
            {"plan", setup.plan_us},
            {"tune", setup.tune_us},
            {"pack", setup.pack_us},
            {"capture", setup.capture_us}}}};
}

Json generation_json(const Result& result) {
  const Measurement& measurement = result.measurement;
  const auto [temperature, top_k, top_p] = measurement.sampling;
  const PhaseMeasurement *prefill = measurement.find(Stage::kPrefill), *decode = measurement.find(Stage::kDecode);
  Json json{{"new_tokens", measurement.new_tokens},
            {"sampling", {{"temperature", temperature}, {"top_k", top_k}, {"top_p", top_p}}},
            {"time_to_first_token_us", prefill->times ? Json(prefill->times->latency.median) : Json()},
            {"tokens_per_second",
             decode && decode->times ? Json(measurement.sequences * decode->passes_per_second()) : Json()},
            {"prefill", nullptr},
            {"decode", nullptr}};
  for (const PhaseMeasurement& phase : measurement.phases) {
    Json& part = json[std::string(name_of(phase.stage))];
    part = {{"passes", phase.passes},
            {"flops", phase.cost.flops},
            {"floor_bytes", phase.cost.bytes},
            {"floor_us", or_null(result.floor_us(phase.cost))},
            {"bytes_per_second", phase.times ? Json(phase.bytes_per_second()) : Json()}};
    part.update(times_json(phase.times));
  }
  return json;
}

Json probing_json(const Measurement& measurement) {
  const std::optional<ProbeCost>& cost = measurement.probe_cost;
  const ProbedRuns& probed = measurement.probed;
  return {{"why_no_cupti", text_or_null(measurement.why_no_cupti)},
          {"probe_cost", cost ? Json{{"share", cost->share}, {"error", cost->error}} : Json()},
          {"wall_us", probed.empty() ? Json() : split_json(probed.typical.split)},
          {"averaged_runs", probed.typical_runs}};
}

}  // namespace

std::optional<Ceilings> ceilings_from(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return Ceilings{json.at("flops_per_second"), json.at("bytes_per_second"), text_at(json, "date"),
                  field(json, "was_busy") == true};
}

Json fingerprint_json(const Fingerprint& fingerprint, const Json& baseline_versions) {
  return {{"config", fingerprint.config},
          {"weights", fingerprint.weights},
          {"plugins", fingerprint.plugins},
          {"build", fingerprint.build},
          {"baselines", baseline_versions}};
}

Json summary_json(const std::optional<Summary>& summary) { return json_of(summary); }

Json samples_json(const std::vector<double>& samples) {
  if (samples.empty()) return {{"median", nullptr}};
  Json json = json_of(summarize(samples));
  json["samples"] = samples;
  return json;
}

Json split_json(const TimeSplit& split) {
  return {{"total", split.wall_us},    {"kernels", split.kernels_us},    {"gaps", or_null(split.gaps_us)},
          {"copies", split.copies_us}, {"host", or_null(split.host_us)}, {"remainder", split.remainder_us()}};
}

Json new_document(const Environment& environment, std::string_view kind) {
  Json versions = Json::object();
  for (const auto& [name, version] : environment.versions) versions[name] = version;
  return {{"schema", kResultSchema},
          {"kind", kind},
          {"environment",
           {{"version", environment.version},
            {"commit", environment.commit},
            {"command", environment.command},
            {"date", environment.date},
            {"system", environment.system},
            {"host", environment.host},
            {"slurm_job", text_or_null(environment.slurm_job)},
            {"visible_devices", text_or_null(environment.visible_devices)},
            {"cpu", json_of(environment.cpu)},
            {"device", json_of(environment.device)},
            {"emulated", environment.device.emulated},
            {"versions", versions},
            {"ceilings", json_of(environment.ceilings)},
            {"process_peak_bytes", environment.process_peak_bytes}}}};
}

Json result_json(const Result& result) {
  const auto& [setup, measurement] = result;
  Json json{{"model", setup.model},
            {"model_commit", text_or_null(setup.model_commit)},
            {"label", text_or_null(setup.label)},
            {"head", name_in(kHeadNames, setup.head)},
            {"seeded_weights", setup.seeded_weights},
            {"random_weights", setup.random_weights},
            {"batch", measurement.sequences},
            {"seq", measurement.length},
            {"decoder_seq", measurement.decoder_length > 0 ? Json(measurement.decoder_length) : Json()},
            {"backward", measurement.backward_steps > 0},
            {"dropout", measurement.has_dropout},
            {"real_tokens", measurement.real_tokens},
            {"padded_tokens", int64_t{measurement.sequences} * measurement.length},
            {"computed_tokens", measurement.computed_tokens},
            {"device", setup.device.kind == DeviceKind::kCpu ? "cpu" : "cuda"},
            {"dtype", name_in(kPrecisionNames, setup.precision)},
            {"fuse", name_in(kSwitchNames, setup.fuse)},
            {"launch", name_in(kLaunchNames, measurement.launch)},
            {"kernels", setup.kernels},
            {"tune", name_in(kTuningNames, setup.tuning)},
            {"pdl", name_in(kSwitchNames, setup.overlap_kernels)},
            {"padding", name_in(kPaddingNames, measurement.padding)},
            {"probe", name_in(kProbeNames, measurement.probe)},
            {"variants", measurement.variants},
            {"params", measurement.cost.params},
            {"flops", measurement.cost.flops},
            {"floor_bytes", measurement.cost.bytes},
            {"weight_bytes", measurement.memory.weight_bytes},
            {"arena_bytes", measurement.memory.arena_bytes},
            {"kv_cache_bytes", measurement.memory.kv_cache_bytes},
            {"workspace_bytes", measurement.memory.workspace_bytes},
            {"peak_bytes", measurement.memory.peak_bytes()},
            {"context_bytes", or_null(measurement.memory.context_bytes)}};
  json.update(times_json(measurement.times));
  json.update(probing_json(measurement));
  if (measurement.times) json.update(conditions_json(result));
  if (measurement.backward_steps > 0)
    json.update({{"forward_us", or_null(measurement.forward_us())},
                 {"backward_us", or_null(measurement.backward_us())},
                 {"saved_bytes", measurement.memory.saved_bytes},
                 {"gradient_bytes", measurement.memory.gradient_bytes}});
  if (measurement.new_tokens > 0) json.update(generation_json(result));
  return json;
}

std::string info_json(const Environment& environment, const std::string& why_no_gpu,
                      const std::vector<NvidiaLibrary>& libraries, const Network* network) {
  Json json = new_document(environment, "info");
  json["why_no_gpu"] = text_or_null(why_no_gpu);
  for (const auto& [name, why_missing] : libraries) json["why_no_" + name] = text_or_null(why_missing);
  if (network)
    json["model"] = {{"model_type", network->model_type},      {"head", name_in(kHeadNames, network->head)},
                     {"params", count_params(network->graph)}, {"vocabulary", network->vocabulary.value},
                     {"max_length", network->positions.value}, {"labels", network->labels}};
  if (network && network->images) {
    const auto [channels, height, width] = network->images->shape;
    json["model"]["image"] = {channels, height, width};
  }
  return to_text(json, 1);
}

}  // namespace floorline
