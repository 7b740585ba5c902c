#include "bench/report/json_parts.h"
#include "bench/report/profile_report.h"

namespace floorline {
namespace {

Json figures_json(const std::string& name, const std::optional<Shape>& output, const Figures& figures,
                  const Figures& whole) {
  return {{"name", name},
          {"output_shape", or_null(output)},
          {"params", figures.cost.params},
          {"flops", figures.cost.flops},
          {"bytes", figures.cost.bytes},
          {"time_us", or_null(figures.time_us)},
          {"forward_us", or_null(figures.forward_us())},
          {"backward_us", or_null(figures.backward_us)},
          {"spread_us", summary_json(figures.spread())},
          {"share", or_null(figures.share_of(whole))},
          {"flops_per_second", or_null(figures.flops_per_second())},
          {"bytes_per_second", or_null(figures.bytes_per_second())},
          {"floor_us", or_null(figures.floor_us)},
          {"bound", text_or_null(figures.bound())},
          {"variants", figures.variants},
          {"taken_bytes", figures.arena.taken_bytes},
          {"freed_bytes", figures.arena.freed_bytes},
          {"alive_bytes", figures.arena.alive_bytes},
          {"saved_bytes", figures.arena.saved_bytes},
          {"gradient_bytes", figures.arena.gradient_bytes}};
}

Json layer_json(const Layer& layer, const Layer& model, int depth) {
  Json json = figures_json(layer.name, layer.output, layer.figures, model.figures);
  json.update({{"kind", layer.kind == Layer::Kind::kRange ? "range" : "module"},
               {"depth", depth},
               {"fused_into", or_null(layer.fused_into)}});
  return json;
}

void list_layers(const Layer& parent, const Layer& model, int depth, Json& list) {
  for (const Layer& child : parent.children) {
    if (child.kind == Layer::Kind::kStep) continue;
    list.push_back(layer_json(child, model, depth));
    list_layers(child, model, depth + 1, list);
  }
}

Json tree_json(const Layer& model) {
  Json list = Json::array();
  list_layers(model, model, 1, list);
  return {{"total", layer_json(model, model, 0)}, {"layers", std::move(list)}};
}

Json activity_json(const ActivityProfile& profile) {
  const Activity& activity = profile.activity;
  Json json{{"name", activity.name},
            {"kind", activity.kernel    ? "kernel"
                     : activity.is_fill ? "fill"
                                        : "copy"},
            {"time_us", or_null(profile.time_us)}};
  if (const std::optional<KernelLaunch>& launch = activity.kernel) {
    json.update({{"grid", launch->grid},
                 {"block", launch->block},
                 {"registers", launch->registers},
                 {"shared_bytes", launch->shared_bytes}});
  } else {
    json["bytes"] = activity.bytes;
  }
  return json;
}

Json step_json(const StepProfile& step, const Figures& whole) {
  Json json = figures_json(step.scope, step.output, step.figures, whole);
  json.update({{"id", step.name},
               {"range", text_or_null(step.range)},
               {"op", step.op},
               {"work", step.work},
               {"backward", step.is_backward},
               {"variant", *step.figures.variants.begin()},
               {"kernels", nullptr}});
  for (const ActivityProfile& activity : step.activities) json["kernels"].push_back(activity_json(activity));
  return json;
}

Json rows_json(const std::vector<Row>& rows, const Figures& whole) {
  Json list = Json::array();
  for (const Row& row : rows) {
    list.push_back(figures_json(row.name, row.output, row.figures, whole));
    list.back().update({{"leaf", row.is_leaf}, {"blocks", row.blocks}, {"fused_into", or_null(row.fused_into)}});
  }
  return list;
}

Json peak_json(const PassProfile& profile) {
  const MemoryProfile& memory = profile.memory;
  Json json{{"step", profile.steps[memory.peak_step].name}, {"bytes", memory.steps[memory.peak_step].alive_bytes}};
  for (const LiveTensor& tensor : memory.at_peak)
    json["tensors"].push_back({{"name", tensor.name},
                               {"shape", tensor.shape},
                               {"dtype", name_of(tensor.dtype)},
                               {"bytes", tensor.bytes},
                               {"last_reader", text_or_null(tensor.last_reader)}});
  return json;
}

Json pass_json(const PassProfile& profile, const View& view) {
  const Figures& whole = profile.model.figures;
  Json json = tree_json(profile.model);
  for (const StepProfile& step : profile.steps) json["steps"].push_back(step_json(step, whole));
  json["rows"] = rows_json(arrange_rows(profile, view), whole);
  json["above_floor"] = rows_json(furthest_above_floor(profile), whole);
  json["arena_peak"] = peak_json(profile);
  return json;
}

}  // namespace

Json profiled_json(const Result& result, const Profile& profile, const View& view) {
  const Measurement& measurement = result.measurement;
  const ProbedRuns& probed = measurement.probed;
  Json json = result_json(result);
  json.update(tree_json(profile.run));
  for (size_t i = 0; i < profile.phases.size(); ++i) {
    const Stage stage = measurement.phases[i].stage;
    Json& part = stage == Stage::kForward ? json : json[std::string(name_of(stage))];
    const bool queues = !probed.empty() && result.setup.device.kind == DeviceKind::kCuda;
    part["launching_us"] = queues ? Json(probed.typical.phases[i].queueing_us) : Json();
    if (stage != Stage::kForward)
      part["wall_us"] = probed.empty() ? Json() : split_json(probed.typical.phases[i].split);
    part.update(pass_json(profile.phases[i], view));
  }
  return json;
}

std::string profile_json(const ProfileReport& report) {
  Json json = new_document(report.environment, "profile");
  json["fingerprint"] = fingerprint_json(report.fingerprint);
  json["trace_files"] = report.trace_files;
  json.update(profiled_json(report.result, report.profile, report.view));
  return to_text(json, 1);
}

}  // namespace floorline
