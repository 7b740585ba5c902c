// y[r] = the first largest of logits[r, :], or a draw from them; positions[r] += 1
// Mapping:  many blocks share a row, and hand their findings from one kernel to the next through the workspace. The
//           first kernel finds the largest logit in each of up to 256 groups. For greedy, and for a small top-k with
//           any top-p, a second does all the rest. Otherwise each pass of the search is a kernel with a block for each
//           slice of the row; one more weighs the slices, and the last draws a slice and then a token in it.
// Numerics: as for block_per_row, whose very tokens it gives.

#include "kernels/choose/cuda_variants.h"
#include "kernels/choose/shortlist.cuh"
#include "kernels/cuda/dispatch.cuh"

namespace floorline::cuda {
namespace choice {
namespace {

constexpr int kGroupsPerBlock = 2;  // A warp for each. Their packs lie side by side, in one 32-byte sector.
constexpr int kMostSlices = kThreads;

// A row's part of the workspace. Nothing in it is read before one of these kernels has written it.
template <typename T>
struct Findings {
  Token leaders[kMostGroups];
  Weight bins[Cut<T>::kMostPasses * kThreads];  // Of each pass.
  Cut<T> cuts[Cut<T>::kMostPasses + 1];         // Before each pass, and after the last.
  Mass of_slice[kMostSlices];

  __device__ Token own_leader(const Choose& op) const {
    return static_cast<int>(threadIdx.x) < groups_of<T>(op.logits) ? leaders[threadIdx.x] : Token{0, -INFINITY};
  }
  __device__ Weight& own_bin(int pass) { return bins[pass * kThreads + threadIdx.x]; }
};

// It also empties the bins of the passes that are to follow. A warp past the last group finds what nobody reads.
template <typename T>
__global__ void __launch_bounds__(kGroupsPerBlock* kWarpSize)
    choose_find_leaders(Choose op, Findings<T>* findings, int passes, Overlap overlap) {
  wait_for_earlier_kernel(overlap);
  Findings<T>& found = findings[blockIdx.x];
  const int thread = blockIdx.y * blockDim.x + threadIdx.x;
  for (int bin = thread; bin < passes * kThreads; bin += gridDim.y * blockDim.x) found.bins[bin] = 0;

  const int group = thread / kWarpSize, lane = thread % kWarpSize, groups = groups_of<T>(op.logits);
  const Range packs{group + lane * groups, packs_of<T>(op.logits).end, kWarpSize * groups};
  const Token leader = first_largest<T, kWarpSize>(op.logits, packs);
  if (lane == 0) found.leaders[group] = leader;
}

template <typename T>
__global__ void __launch_bounds__(kThreads, 1) choose_first_leader(Choose op, Findings<T>* findings, Overlap overlap) {
  wait_for_earlier_kernel(overlap);
  const Token best = first_largest<kThreads>(findings[blockIdx.x].own_leader(op));
  if (threadIdx.x == 0) finish(op, best.id);
}

template <typename T>
__global__ void __launch_bounds__(kThreads, 1)
    choose_from_shortlist(Choose op, Findings<T>* findings, Overlap overlap) {
  wait_for_earlier_kernel(overlap);
  sample_shortlist<T>(op, findings[blockIdx.x].own_leader(op).logit, draw_for_row(op));
}

// Every block ends the pass before for itself, which saves a kernel. After the last pass, it weighs what is kept.
template <typename T>
__global__ void __launch_bounds__(kThreads, 1)
    choose_sweep_slices(Choose op, Findings<T>* findings, int pass, Overlap overlap) {
  wait_for_earlier_kernel(overlap);
  Findings<T>& found = findings[blockIdx.x];
  Cut<T> cut = pass > 0 ? found.cuts[pass - 1] : Cut<T>{Scale::of(op, max_over<kThreads>(found.own_leader(op).logit))};
  if (pass > 0) cut.settle_digit(op, found.own_bin(pass - 1));
  if (blockIdx.y == 0 && threadIdx.x == 0) found.cuts[pass] = cut;

  const Range slice = packs_of<T>(op.logits).run(blockIdx.y, gridDim.y);
  if (pass < cut.passes(op)) {
    if (const Weight bin = cut.tally(op, slice); bin > 0) atomicAdd(&found.own_bin(pass), bin);
  } else {
    const Mass own = cut.mass_of(op.logits, slice.share_of_thread());
    const Mass mass{total_of(own.above), total_of(own.tied)};
    if (threadIdx.x == 0) found.of_slice[blockIdx.y] = mass;
  }
}

template <typename T>
__global__ void __launch_bounds__(kThreads, 1)
    choose_from_slices(Choose op, Findings<T>* findings, int slices, Overlap overlap) {
  struct Slice {
    Progress progress;
    int number;
  };
  wait_for_earlier_kernel(overlap);
  const Findings<T>& found = findings[blockIdx.x];
  const Cut<T> cut = found.cuts[Cut<T>::passes(op)];
  const int thread = threadIdx.x;
  const Mass of_slice = thread < slices ? found.of_slice[thread] : Mass{};
  const Progress at_slice = start_draw(of_slice, cut, draw_for_row(op));
  const Slice drawn = from_finder(at_slice.ends_within(of_slice, cut), Slice{at_slice, thread});

  const Range run = packs_of<T>(op.logits).run(drawn.number, slices).run(thread, kThreads);
  const Mass of_run = cut.mass_of(op.logits, run);
  const Mass before{prefix_sums(of_run.above).before, prefix_sums(of_run.tied).before};
  end_draw(op, cut, run, of_run, {drawn.progress.before + before, drawn.progress.goal});
}

// Candidate 1 gives each thread a pack. Candidate 0 cuts the row finer where multiprocessors would be left idle.
template <typename T>
int slices_for(const Choose& op, const LaunchContext& context) {
  const int packs = packs_of<T>(op.logits).end;
  const int to_fill = std::min(context.device.multiprocessors / op.y.rows, packs / kWarpSize);
  return std::clamp(std::max(ceil_div(packs, kThreads), context.candidate == 0 ? to_fill : 0), 2, kMostSlices);
}

template <typename T>
void launch_in_turn(const Choose& op, const LaunchContext& context) {
  auto* const findings = reinterpret_cast<Findings<T>*>(context.workspace);
  const auto launch_on_rows = [&](auto kernel, int blocks, int threads, auto... arguments) {
    launch_dependent(kernel, {.grid = dim3(op.y.rows, blocks), .block = dim3(threads)}, context, op, findings,
                     arguments...);
  };

  const bool is_greedy = op.sampling.is_greedy(), is_short = suits_shortlist<T>(op);
  const int passes = is_greedy || is_short ? 0 : Cut<T>::passes(op);
  launch_on_rows(choose_find_leaders<T>, ceil_div(groups_of<T>(op.logits), kGroupsPerBlock),
                 kGroupsPerBlock * kWarpSize, passes);
  if (is_greedy) return launch_on_rows(choose_first_leader<T>, 1, kThreads);
  if (is_short) return launch_on_rows(choose_from_shortlist<T>, 1, kThreads);

  const int slices = slices_for<T>(op, context);
  for (int pass = 0; pass <= passes; ++pass) launch_on_rows(choose_sweep_slices<T>, slices, kThreads, pass);
  launch_on_rows(choose_from_slices<T>, 1, kThreads, slices);
}

}  // namespace
}  // namespace choice

int choose_split_row_candidates(const Choose&, const DeviceInfo&) { return 2; }

size_t choose_split_row_workspace_bytes(const Choose& op, const DeviceInfo&) {
  return sizeof(choice::Findings<float>) * op.y.rows;
}

// Candidate 0 leaves a narrow row to one block, which reads it in less time than a second launch is estimated to take.
void launch_choose_split_row(const Choose& op, const LaunchContext& context) {
  constexpr int kWidestForOneBlock = 4096;
  if (context.candidate == 0 && op.logits.width <= kWidestForOneBlock) return launch_choose_block_per_row(op, context);
  with_type(op.logits.dtype, [&]<typename T>() { choice::launch_in_turn<T>(op, context); });
}

}  // namespace floorline::cuda
