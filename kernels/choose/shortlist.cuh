#pragma once

// Sampling with a small top-k, by one block that reads little of the row.
//
// The row's packs are dealt out to groups, and each group's leader, its largest logit, is known. At least k logits are
// as large as the k-th largest leader, so nothing below that is kept. What is left is a few more than k tokens, in
// about k groups, and so few can each be compared with all the others. Likely tokens tend to have neighbouring ids,
// which is why a group is not a run of them.

#include "kernels/choose/search.cuh"

namespace floorline::cuda::choice {

inline constexpr int kMostGroups = kThreads;
inline constexpr int kLongestShortlist = kThreads;
inline constexpr int kLargestShortTopK = 100;  // That lists about 130 tokens, and leaves room for ties.

template <typename T>
constexpr int groups_of(const Operand& logits) {
  return std::min(packs_of<T>(logits).end, int{kMostGroups});
}

template <typename T>
constexpr bool suits_shortlist(const Choose& op) {
  return has_top_k(op) && op.sampling.top_k <= std::min(kLargestShortTopK, groups_of<T>(op.logits));
}

// Atomics fill it, in no fixed order. Nothing that is worked out from it depends on the order.
struct Shortlist {
  struct alignas(16) Entry {
    Token token;
    Weight weight;
  };

  float leaders[kMostGroups];
  int groups[kMostGroups];  // Those that may have a token to keep.
  Entry entries[kLongestShortlist];
  int group_count;
  int length;  // It counts those that found no room, too.

  // `leader` is of the group with the thread's number, or -infinity if there is none.
  template <typename T>
  __device__ __forceinline__ void fill(const Choose& op, float leader) {
    leaders[threadIdx.x] = leader;
    if (threadIdx.x == 0) group_count = length = 0;
    __syncthreads();

    int larger = 0;
#pragma unroll 32
    for (const float other : leaders) larger += other > leader;
    const int all_groups = groups_of<T>(op.logits);
    const bool is_listed = larger < op.sampling.top_k && static_cast<int>(threadIdx.x) < all_groups;
    if (is_listed) groups[atomicAdd(&group_count, 1)] = threadIdx.x;
    const float least = -max_over<kThreads>(is_listed ? -leader : -INFINITY);  // Its barriers serve the list too.

    const int count = group_count;
    const Range listed_packs{0, count * ceil_div(packs_of<T>(op.logits).end, all_groups)};
    const auto pack_of = [&](int n) { return n / count * all_groups + groups[n % count]; };
    visit_tokens<T>(op.logits, listed_packs.share_of_thread(), pack_of, [&](Token token) {
      if (token.logit < least) return;
      if (const int place = atomicAdd(&length, 1); place < kLongestShortlist) entries[place].token = token;
    });
    __syncthreads();
  }

  // Each thread has one entry, or none.
  __device__ __forceinline__ void sample(const Choose& op, Scale scale, float share) {
    const bool has_entry = static_cast<int>(threadIdx.x) < length;
    const int others = has_entry ? length : 0;
    Entry& own = entries[threadIdx.x];
    const Token token = has_entry ? own.token : Token{};
    Weight weight = own.weight = has_entry ? scale.weigh(token.logit) : 0;
    __syncthreads();

    int larger = 0;
    Weight ahead = 0;  // In the order in which top-p takes them.
    for (int i = 0; i < others; ++i) {
      const Entry other = entries[i];
      const bool is_larger = other.token.logit > token.logit;
      larger += is_larger;
      if (is_larger || (other.token.logit == token.logit && other.token.id < token.id)) ahead += other.weight;
    }
    if (larger >= op.sampling.top_k) weight = 0;
    if (ahead >= share_of(total_of(weight), op.sampling.top_p)) weight = 0;
    own.weight = weight;
    __syncthreads();

    Weight before = 0, total = 0;
    for (int i = 0; i < others; ++i) {
      const Entry other = entries[i];
      total += other.weight;
      if (other.token.id < token.id) before += other.weight;
    }
    if (weight == 0) return;
    if (const Weight goal = share_of(total, share); before < goal && goal <= before + weight) finish(op, token.id);
  }
};

// Where so many logits are equal that the list overflows, the block searches the whole row instead.
template <typename T>
__device__ __forceinline__ void sample_shortlist(const Choose& op, float leader, float share) {
  FL_SHARED(Shortlist, list);
  const Scale scale = Scale::of(op, max_over<kThreads>(leader));
  list.fill<T>(op, leader);
  if (list.length > kLongestShortlist) return sample_whole_row<T>(op, scale, share);
  list.sample(op, scale, share);
}

}  // namespace floorline::cuda::choice
