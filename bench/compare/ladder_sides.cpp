#include "bench/compare/ladder_sides.h"

#include "base/error.h"
#include "bench/compare/ladder.h"
#include "bench/result/json.h"

namespace floorline {
namespace {

std::vector<LadderPart> list_parts(const ByPart<Estimate>& estimates, const Rungs& rungs) {
  std::vector<LadderPart> parts;
  for (size_t part = 0; part < estimates.size(); ++part) {
    if (!estimates[part]) continue;
    const auto [us, low, high] = *estimates[part];
    parts.push_back({.name = kPartKeys[part],
                     .us = us,
                     .low_us = low,
                     .high_us = high,
                     .share = us / rungs.eager.value,
                     .within_noise = low < high && estimates[part]->holds(0),
                     .is_estimate = !rungs.captured && (part == kFramework || part == kKernelDifference)});
  }
  return parts;
}

// The kernels that one launches more often than the other.
std::vector<UnequalKernel> unequal_kernels(BaselineProfile eager, BaselineProfile captured) {
  for (const auto& [name, launches] : captured.kernel_names) eager.kernel_names.try_emplace(name);
  std::vector<UnequalKernel> unequal;
  for (const auto& [name, launches] : eager.kernel_names)
    if (launches != captured.kernel_names[name]) unequal.push_back({name, launches, captured.kernel_names[name]});
  return unequal;
}

Execution in_graph(const Sides& sides, std::optional<Padding> padding = {}) {
  Execution execution = sides.job().request.execution;
  execution.launch = Launch::kGraph;
  execution.pass.padding = padding;
  return execution;
}

Execution with_library_kernels(const Sides& sides, Launch launch, bool may_fuse) {
  Execution execution = sides.job().request.execution;
  execution.launch = launch;
  execution.kernels = "library";
  execution.pdl = Pdl::kOff;  // As in PyTorch, so that PDL's gain falls in the kernel choice.
  execution.model.fuse &= may_fuse;
  return execution;
}

}  // namespace

LadderSides::LadderSides(Sides& sides, Side& eager, Side* captured)
    : sides_(sides),
      eager_(eager),
      captured_(captured),
      has_padding_(has_padding(sides.job().batch)),
      skips_padding_(has_padding_ && sides.floorline().ready.skips_padding),
      chosen_(captured || skips_padding_
                  ? add_padded_rung(skips_padding_ ? "floorline, padded" : "floorline in a graph", in_graph(sides))
                  : sides.floorline()),
      fused_(add_padded_rung("floorline, library kernels", with_library_kernels(sides, Launch::kGraph, true))),
      unfused_(add_padded_rung("floorline, unfused", with_library_kernels(sides, Launch::kGraph, false))),
      unfused_stream_(
          captured ? &add_padded_rung("floorline, unfused, stream", with_library_kernels(sides, Launch::kStream, false))
                   : nullptr),
      unpadded_(has_padding_ ? &sides.add_rung("floorline, unpadded", in_graph(sides, Padding::kSkip),
                                               with_padding_last(sides.job().batch))
                             : nullptr) {}

// It does the baselines' work.
Side& LadderSides::add_padded_rung(const std::string& name, Execution execution) {
  const Job& job = sides_.job();
  if (has_padding_ && job.request.generates())
    return sides_.add_rung(name, execution, with_padding_as_tokens(job.batch));
  execution.pass.padding = Padding::kCompute;
  return sides_.add_rung(name, execution);
}

std::vector<const Side*> LadderSides::floorline_rungs() const {
  std::vector<const Side*> rungs;
  for (const Side* side : {unpadded_, &chosen_, &fused_, &unfused_, unfused_stream_})
    if (side && side->name != "floorline" && std::ranges::count(rungs, side) == 0) rungs.push_back(side);
  return rungs;
}

const Json& LadderSides::profile(Side& side) {
  try {
    return sides_.profile(side);
  } catch (const Error& error) {
    fail("{} could not be profiled: {}", side.name, error.what());
  }
}

Ladder LadderSides::measure() {
  for (const Side* side : {&eager_, captured_, unfused_stream_, &unfused_, &fused_, &chosen_, unpadded_})
    if (side && side->error) fail("it needs a time for {}.", side->name);
  const auto ours = [&](Side& side) -> Pass { return read_as<Measurement>(profile(side)); };
  const RungProfiles profiles{read_as<BaselineProfile>(profile(eager_)), ours(unfused_), ours(fused_), ours(chosen_),
                              ours(unpadded_ ? *unpadded_ : chosen_)};
  const auto times_of = [](const Side* side) { return side ? std::optional(side->times()) : std::nullopt; };
  const Rungs rungs{.eager = eager_.times(),
                    .captured = times_of(captured_),
                    .outside_shares = profiles.eager.outside_shares,
                    .unfused_stream = times_of(unfused_stream_),
                    .unfused = unfused_.times(),
                    .fused = fused_.times(),
                    .chosen = chosen_.times(),
                    .unpadded = times_of(unpadded_),
                    .floor_us = *profiles.lowest.floor_us,
                    .skips_padding = skips_padding_ && &chosen_ != &sides_.floorline()};
  const ByPart<Estimate> parts = climb_down(rungs);
  Ladder ladder{.eager_us = rungs.eager.value,
                .floorline_us = rungs.floorline().value,
                .parts = list_parts(parts, rungs),
                .op_calls = profiles.eager.op_calls,
                .all_op_calls = profiles.eager.all_op_calls,
                .kernels = profiles.eager.kernels,
                .floorline_steps = chosen_.ready.steps,
                .gemm_rates = profiles.eager.gemm_rates,
                .layers = ladder_by_layer(rungs, parts, profiles)};
  if (captured_)
    ladder.unequal_kernels = unequal_kernels(profiles.eager, read_as<BaselineProfile>(profile(*captured_)));
  return ladder;
}

}  // namespace floorline
