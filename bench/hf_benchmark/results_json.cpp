#include "bench/hf_benchmark/tables.h"
#include "bench/result/json.h"

namespace floorline::hf {

void map_keys(JsonKeys& keys, MemoryLine& value) { FLOORLINE_KEYS(module, number, text, bytes); }
void map_keys(JsonKeys& keys, MemorySummary& value) {
  FLOORLINE_KEYS(model, sequential, cumulative, current, total_bytes);
}

void map_keys(JsonKeys& keys, Cell& value) {
  FLOORLINE_KEYS(model, batch, seq, seconds);
  keys.derive("latency_us", Latency::of(value.samples_us));
  FLOORLINE_KEYS(peak_bytes, error);
}

void map_keys(JsonKeys& keys, Pass& value) { FLOORLINE_KEYS(cells, summary); }

std::string results_json(std::span<const Pass> passes, const EnvironmentInfo& info, const Measurer& measurer) {
  Json json = new_document("hf-benchmark", measurer.machine());
  json["environment"].erase("command");  // A worker's.
  json.update({{"inference", nullptr}, {"train", nullptr}});
  for (const auto& [key, value] : info) json["info"][key] = value;
  for (const Pass& pass : passes) json[pass.is_training ? "train" : "inference"] = json_of(pass);
  return to_text(json, 1);
}

}  // namespace floorline::hf
