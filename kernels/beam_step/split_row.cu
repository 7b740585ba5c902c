// One step of a beam search
// Mapping:  several blocks share a beam's scores, and each leaves its best candidates in the workspace. A second
//           kernel, with a block for each prompt, combines those lists and does the bookkeeping.
// Numerics: sums are fp32, and are compared exactly.

#include "kernels/beam_step/prompt_search.h"
#include "kernels/cuda/block_team.cuh"

namespace floorline {
namespace {

using namespace cuda;

constexpr int kThreadsForBeams = 256;
constexpr int kTokensInShare = 4096;

using BeamTeam = BlockTeam<kThreadsForBeams>;

constexpr int shares_of_beam(const BeamStep& op) { return ceil_div(op.scores.width, kTokensInShare); }
constexpr int keys_of_prompt(const BeamStep& op) {
  return op.settings.beams * shares_of_beam(op) * op.settings.candidates;
}

// The team's `wanted` largest keys, in order. Each thread offers the largest that it has left, and only the one whose
// offer is taken looks for its next.
template <typename LargestBelow>
__device__ __forceinline__ void take_best_keys(const LargestBelow& largest_below, int wanted, BeamKey* best) {
  BeamKey offer = largest_below(~BeamKey{0});
  for (int place = 0; place < wanted; ++place) {
    const BeamKey taken = reduce<kThreadsForBeams>(offer, [](BeamKey a, BeamKey b) { return a > b ? a : b; });
    if (threadIdx.x == 0) best[place] = taken;
    if (offer == taken) offer = largest_below(taken);
  }
}

// In a list that falls, or 0 if it has none.
__device__ __forceinline__ BeamKey first_below(BeamKey limit, const BeamKey* list, int length) {
  int low = 0;
  for (int high = length; low < high;) {
    if (const int middle = (low + high) / 2; list[middle] < limit) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low < length ? list[low] : 0;
}

__global__ void __launch_bounds__(kThreadsForBeams) beam_step_shortlist(BeamStep op, BeamKey* workspace) {
  const int prompt = blockIdx.x / op.settings.beams, beam = blockIdx.x % op.settings.beams;
  const int first = blockIdx.y * kTokensInShare;
  const auto key_of = PromptSearch<BeamTeam>(op, prompt).keys_of(beam);
  const auto largest_below = [&](BeamKey limit) {
    BeamKey largest = 0;
    for (int id = first + threadIdx.x; id < min(first + kTokensInShare, op.scores.width); id += kThreadsForBeams)
      if (const BeamKey key = key_of(id); key < limit && key > largest) largest = key;
    return largest;
  };
  take_best_keys(largest_below, op.settings.candidates,
                 workspace + (int64_t{blockIdx.x} * gridDim.y + blockIdx.y) * op.settings.candidates);
}

__global__ void __launch_bounds__(kThreadsForBeams) beam_step_advance(BeamStep op, const BeamKey* workspace) {
  FL_SHARED(BeamKey[BeamSettings::kMostCandidates], best);
  FL_SHARED(BeamCandidate[BeamSettings::kMostCandidates], candidates);
  const BeamKey* keys = workspace + int64_t{blockIdx.x} * keys_of_prompt(op);
  const int length = op.settings.candidates;
  const auto largest_below = [&](BeamKey limit) {
    BeamKey largest = 0;
    for (int list = threadIdx.x * length; list < keys_of_prompt(op); list += kThreadsForBeams * length)
      if (const BeamKey key = first_below(limit, keys + list, length); key > largest) largest = key;
    return largest;
  };
  take_best_keys(largest_below, length, best);
  __syncthreads();
  PromptSearch<BeamTeam>(op, blockIdx.x).advance(best, candidates);
}

size_t beam_step_workspace_bytes(const BeamStep& op, const DeviceInfo&) {
  return sizeof(BeamKey) * op.prompts() * keys_of_prompt(op);
}

void launch_beam_step(const BeamStep& op, const LaunchContext& context) {
  auto* const keys = reinterpret_cast<BeamKey*>(context.workspace);
  launch(beam_step_shortlist, {.grid = dim3(op.tokens.rows, shares_of_beam(op)), .block = dim3(kThreadsForBeams)},
         context, op, keys);
  launch(beam_step_advance, {.grid = dim3(op.prompts()), .block = dim3(kThreadsForBeams)}, context, op, keys);
}

}  // namespace

Variants<BeamStep> BeamStep::cuda_variants() {
  static constexpr Variant<BeamStep> kTable[] = {
      {.name = "split_row", .workspace_bytes = beam_step_workspace_bytes, .launch = launch_beam_step}};
  return kTable;
}

}  // namespace floorline
