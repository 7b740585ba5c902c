#include "bench/compare/ladder_sides.h"

#include <algorithm>

#include "bench/compare/layer_ladder.h"
#include "bench/compare/padding.h"

namespace floorline {
namespace {

Json parts_json(const Ladder& ladder, const Rungs& rungs) {
  Json parts = Json::array();
  for (int part = 0; part < kParts; ++part) {
    if (!ladder[part]) continue;
    const auto [us, low, high] = *ladder[part];
    parts.push_back({{"name", kPartNames[part].key},
                     {"us", us},
                     {"low_us", low},
                     {"high_us", high},
                     {"share", us / rungs.eager.value},
                     {"within_noise", low < high && ladder[part]->holds(0)},
                     {"is_estimate", !rungs.captured && (part == kFramework || part == kKernelDifference)}});
  }
  return parts;
}

// The kernels that one launches more often than the other.
Json unequal_kernels(const Json& eager, const Json& captured) {
  Json names = eager, unequal = Json::array();
  names.update(captured);
  for (const auto& entry : names.items()) {
    const int in_eager = eager.value(entry.key(), 0), in_graph = captured.value(entry.key(), 0);
    if (in_eager != in_graph) unequal.push_back({{"name", entry.key()}, {"eager", in_eager}, {"cuda_graph", in_graph}});
  }
  return unequal;
}

Json library_kernels(bool in_graph, bool fuses) {
  Json changes{{"graph", in_graph}, {"kernels", "library"}, {"pdl", false}};
  if (!fuses) changes["fuse"] = false;
  return changes;
}

}  // namespace

LadderSides::LadderSides(Contest& contest, Side& eager, Side* captured)
    : contest_(contest),
      eager_(eager),
      captured_(captured),
      has_padding_(has_padding(contest.batch())),
      skips_padding_(has_padding_ && contest.floorline().loaded.at("padding") == "skip"),
      chosen_(captured || skips_padding_
                  ? add_padded_rung(skips_padding_ ? "floorline, padded" : "floorline in a graph", {{"graph", true}})
                  : contest.floorline()),
      fused_(add_padded_rung("floorline, library kernels", library_kernels(true, true))),
      unfused_(add_padded_rung("floorline, unfused", library_kernels(true, false))),
      unfused_stream_(captured ? &add_padded_rung("floorline, unfused, stream", library_kernels(false, false))
                               : nullptr),
      unpadded_(has_padding_ ? &contest.add_rung("floorline, unpadded", {{"graph", true}, {"padding", "skip"}},
                                                 with_padding_last(contest.batch()))
                             : nullptr) {}

// It does the baselines' work.
Side& LadderSides::add_padded_rung(const std::string& name, Json changes) {
  if (has_padding_ && contest_.floorline().loaded.at("generates") == true)
    return contest_.add_rung(name, changes, with_padding_as_tokens(contest_.batch()));
  changes["padding"] = "compute";
  return contest_.add_rung(name, changes);
}

std::vector<const Side*> LadderSides::floorline_rungs() const {
  std::vector<const Side*> rungs;
  for (const Side* side : {unpadded_, &chosen_, &fused_, &unfused_, unfused_stream_})
    if (side && side->name != "floorline" && std::ranges::count(rungs, side) == 0) rungs.push_back(side);
  return rungs;
}

Json LadderSides::profile(Side& side) {
  try {
    return contest_.profile(side);
  } catch (const Error& error) {
    fail("{} could not be profiled: {}", side.name, error.what());
  }
}

Json LadderSides::measure() {
  for (const Side* side : {&eager_, captured_, unfused_stream_, &unfused_, &fused_, &chosen_, unpadded_})
    if (side && !side->is_in()) fail("it needs a time for {}.", side->name);

  const Json eager = profile(eager_), lowest = profile(unpadded_ ? *unpadded_ : chosen_);
  Rungs rungs{.eager = eager_.times(),
              .unfused = unfused_.times(),
              .fused = fused_.times(),
              .chosen = chosen_.times(),
              .floor_us = lowest.at("result").at("floor_us"),
              .skips_padding = skips_padding_ && &chosen_ != &contest_.floorline()};
  if (unpadded_) rungs.unpadded = unpadded_->times();
  if (captured_) {
    rungs.captured = captured_->times();
    rungs.unfused_stream = unfused_stream_->times();
  } else {
    eager.at("outside_shares").get_to(rungs.outside_shares);
  }
  const Ladder ladder = climb_down(rungs);
  const RungProfiles profiles{eager.at("modules"), profile(unfused_).at("modules"), profile(fused_).at("modules"),
                              profile(chosen_).at("modules"), lowest.at("modules")};
  return {{"eager_us", rungs.eager.value},
          {"floorline_us", rungs.floorline().value},
          {"parts", parts_json(ladder, rungs)},
          {"op_calls", eager.at("op_calls")},
          {"all_op_calls", eager.at("all_op_calls")},
          {"kernels", eager.at("kernels")},
          {"floorline_steps", chosen_.loaded.at("steps")},
          {"unequal_kernels",
           captured_ ? unequal_kernels(eager.at("kernel_names"), profile(*captured_).at("kernel_names")) : Json()},
          {"layers", ladder_by_layer(rungs, ladder, profiles)}};
}

}  // namespace floorline
