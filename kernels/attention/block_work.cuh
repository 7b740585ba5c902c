#pragma once

// A block attends for a run of queries, in one head of one sequence. The grid allows for the longest sequence, and
// true lengths are read on the device, so one CUDA graph serves any batch that fits.

#include "kernels/attention/attention.h"
#include "kernels/cuda/simt.cuh"

namespace floorline::cuda {

inline dim3 attention_grid(const Attention& op, int queries_per_block) {
  return dim3(ceil_div(op.longest, queries_per_block) * op.heads * op.sequences());
}

struct BlockWork {
  int begin;        // The sequence's first key.
  int end;          // The end of its queries.
  int first_query;  // At or past `end` if the sequence is too short to need this block.
  int end_of_keys;  // None of the block's queries sees a key from here on.
  int head;
  int column;  // Where the head starts.
  int head_size;
};

// Blocks that read the same keys are neighbours in the grid, so they run together and meet in the L2 cache.
__device__ __forceinline__ BlockWork work_of_block(const Attention& op, int queries_per_block) {
  const unsigned blocks_per_head = ceil_div(op.longest, queries_per_block);
  const int part = blockIdx.x % blocks_per_head;
  const int head = blockIdx.x / blocks_per_head % op.heads;
  const int sequence = blockIdx.x / blocks_per_head / op.heads;
  const int first_query = op.starts.index(sequence) + part * queries_per_block;
  const int end = op.starts.index(sequence + 1);
  const int end_of_keys = op.causal ? min(end, first_query + queries_per_block) : op.first_key(sequence + 1);
  return {op.first_key(sequence), end, first_query, end_of_keys, head, head * op.head_size(), op.head_size()};
}

// The same work, with the column at which its head starts in k and v. Most models can skip the divisions.
__device__ __forceinline__ BlockWork in_keys(const Attention& op, BlockWork work) {
  if (op.k.width != op.q.width) work.column = op.kv_column(work.head);
  return work;
}

// The first key in a query's window.
__device__ __forceinline__ int first_key_of(const Attention& op, const BlockWork& work, int query) {
  return work.begin + op.window_start(query - work.begin);
}

__device__ __forceinline__ bool is_visible(const Attention& op, const BlockWork& work, int key) {
  return key < work.end_of_keys && op.visible.index(key) != 0;
}

__device__ __forceinline__ int last_key_of(const Attention& op, const BlockWork& work, int query) {
  return op.causal ? query : work.end_of_keys - 1;
}

// 0 for a weight that the noise drops.
__device__ __forceinline__ float noise_factor(const Attention& op, const BlockWork& work, int query, int key) {
  return op.noise ? op.noise_of(query, work.head).factor(key - work.begin) : 1;
}

// What turns a query's weighted sum into a mean, given the total of the weights. It may have seen no key.
__device__ __forceinline__ float inverse_or_zero(float total) { return total == 0 ? 0 : 1 / total; }

}  // namespace floorline::cuda
