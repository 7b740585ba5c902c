#include "bench/compare/layer_ladder.h"

#include <map>

#include "engine/graph/scope_name.h"

namespace floorline {
namespace {

// A range may have a module's name, so it goes in brackets, as in PyTorch's profile.
std::string key_of(const Json& layer) {
  const std::string name = layer.at("name");
  return field(layer, "kind") == "range" ? '[' + name + ']' : name;
}

// One figure of every module and range, children included. The model's is under "".
class ByModule {
 public:
  static ByModule of_totals(const Json& modules, const std::string& figure) {
    ByModule result;
    for (const Json& module : modules) result.values_[key_of(module)] = number_at(module, figure).value_or(0);
    return result;
  }

  static ByModule summing(const Json& modules, const std::string& figure) {
    ByModule result;
    for (const Json& module : modules) {
      const double own = number_at(module, figure).value_or(0);
      result.values_[""] += own;
      for (const std::string& outer : path_to(text_at(module, "name"))) result.values_[outer] += own;
      if (const std::string range = text_at(module, "range"); !range.empty()) result.values_['[' + range + ']'] += own;
    }
    return result;
  }

  double at(const std::string& name) const { return values_.contains(name) ? values_.at(name) : 0; }
  double share(const std::string& name) const { return name.empty() ? 1 : at("") > 0 ? at(name) / at("") : 0; }

 private:
  std::map<std::string, double> values_;
};

}  // namespace

Json ladder_by_layer(const Rungs& rungs, const Ladder& ladder, const RungProfiles& profiles) {
  const auto outside = ByModule::summing(profiles.eager, "outside_us"),
             computing = ByModule::summing(profiles.eager, "compute_us"),
             op_calls = ByModule::summing(profiles.eager, "op_calls"),
             kernels = ByModule::summing(profiles.eager, "kernels"),
             backward_outside = ByModule::summing(profiles.eager, "backward_outside_us"),
             backward_computing = ByModule::summing(profiles.eager, "backward_compute_us"),
             saved = ByModule::summing(profiles.eager, "saved_bytes"),
             launches = ByModule::of_totals(profiles.unfused, "steps"),
             unfused = ByModule::of_totals(profiles.unfused, "time_us"),
             fused = ByModule::of_totals(profiles.fused, "time_us"),
             chosen = ByModule::of_totals(profiles.chosen, "time_us"),
             lowest = ByModule::of_totals(profiles.lowest, "time_us"),
             floors = ByModule::of_totals(profiles.lowest, "floor_us");
  const double all_launch_us = ladder[kLaunch] ? ladder[kLaunch]->value : 0;
  const double all_host_us = ladder[kFramework]->value + all_launch_us;

  const bool is_training = number_at(profiles.chosen.front(), "backward_us").has_value();
  Json layers = Json::array();
  for (const Json& module : rungs.skips_padding ? profiles.lowest : profiles.chosen) {
    const std::string name = key_of(module);
    const double host_us = all_host_us * outside.share(name), launch_us = all_launch_us * launches.share(name),
                 computing_us = (rungs.eager.value - all_host_us) * computing.share(name),
                 unfused_us = rungs.unfused.value * unfused.share(name),
                 fused_us = rungs.fused.value * fused.share(name), chosen_us = rungs.chosen.value * chosen.share(name),
                 lowest_us = rungs.lowest().value * lowest.share(name), floor_us = floors.at(name),
                 floorline_us = rungs.skips_padding ? lowest_us : chosen_us;
    const std::array<double, kParts> parts{host_us - launch_us,       launch_us,
                                           computing_us - unfused_us, unfused_us - fused_us,
                                           fused_us - chosen_us,      chosen_us - lowest_us,
                                           lowest_us - floor_us,      floor_us};
    Json layer{{"name", module.at("name")},
               {"kind", field(module, "kind")},
               {"range", field(module, "range")},
               {"pytorch_us", host_us + computing_us},
               {"floorline_us", floorline_us},
               {"op_calls", static_cast<int64_t>(op_calls.at(name))},
               {"kernels", static_cast<int64_t>(kernels.at(name))},
               {"fused_into", module.at("fused_into")}};
    if (is_training) {
      const auto part_of = [](double us, double part, double whole) { return whole > 0 ? us * part / whole : 0; };
      const double theirs_us = part_of(host_us, backward_outside.at(name), outside.at(name)) +
                               part_of(computing_us, backward_computing.at(name), computing.at(name));
      const double ours_us =
          part_of(floorline_us, number_at(module, "backward_us").value_or(0), number_at(module, "time_us").value_or(0));
      layer.update({{"pytorch_forward_us", host_us + computing_us - theirs_us},
                    {"pytorch_backward_us", theirs_us},
                    {"pytorch_saved_bytes", static_cast<int64_t>(saved.at(name))},
                    {"forward_us", floorline_us - ours_us},
                    {"backward_us", ours_us},
                    {"saved_bytes", module.at("saved_bytes")},
                    {"gradient_bytes", module.at("gradient_bytes")}});
    }
    for (int part = 0; part < kParts; ++part)
      layer["parts_us"][std::string(kPartNames[part].key)] = ladder[part] ? Json(parts[part]) : Json();
    layers.push_back(std::move(layer));
  }
  return layers;
}

}  // namespace floorline
