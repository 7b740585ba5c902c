// Turns each head of x by its token's angles, perhaps after an RMSNorm
// Mapping: a lane has 16 bytes from each half of a head, so a head takes a team of a few lanes. A team has four of a
//          token's heads, for which it reads the angles once, and asks for all four before it turns any.
// Layout:  both halves of every head on 16 bytes.

#include <bit>

#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/rotary/cuda_variants.h"

namespace floorline::cuda {
namespace {

constexpr int kRotaryThreads = 128;
constexpr int kHeadsOfTeam = 4;

struct RotaryTeams {
  int heads;
  int of_token;
  int lanes_log2;  // Of a team.
};

template <typename T>
struct PackPair {
  Pack<T> low, high;
};

template <typename T>
__global__ void __launch_bounds__(kRotaryThreads) rotary_pack_pairs(Rotary op, RotaryTeams teams, Overlap overlap) {
  constexpr int kCount = kPackSize<T>, kFloats = kPackSize<float>;
  const int lanes = 1 << teams.lanes_log2, half = op.head_size() / 2;
  const unsigned team = blockIdx.x * (kRotaryThreads >> teams.lanes_log2) + (threadIdx.x >> teams.lanes_log2);
  const int token = team / teams.of_token, first_head = team % teams.of_token;
  const int column = (threadIdx.x & (lanes - 1)) * kCount;
  const bool has_columns = token < op.y.rows && column < half;  // If not, the lane stays for the shuffles.
  const auto head_of = [&](int n) { return first_head + n * teams.of_token; };
  const auto load = [&](const Operand& matrix, int row, int head) {
    const T* from = matrix.row<T>(row) + (head * op.head_size() + column);
    return PackPair<T>{load_pack(from), load_pack(from + half)};
  };

  PackPair<T> gamma{}, x[kHeadsOfTeam] = {};
  if (op.gamma && has_columns) gamma = load(op.gamma, 0, 0);
  wait_for_earlier_kernel(overlap);

  PackPair<float> cos_sin[kCount / kFloats] = {};
#pragma unroll
  for (int i = 0; has_columns && i < kCount; i += kFloats) {
    const float* from = op.cos_sin.row<float>(token) + (column + i);
    cos_sin[i / kFloats] = {load_pack(from), load_pack(from + half)};
  }
#pragma unroll
  for (int n = 0; n < kHeadsOfTeam; ++n)
    if (has_columns && head_of(n) < teams.heads) x[n] = load(op.x, token, head_of(n));

#pragma unroll
  for (int n = 0; n < kHeadsOfTeam; ++n) {
    float scale = 1;
    if (op.gamma) {
      float squares = dot(x[n].low, x[n].low) + dot(x[n].high, x[n].high);
#pragma unroll 1
      for (int distance = 1; distance < lanes; distance *= 2) squares += __shfl_xor_sync(kAllLanes, squares, distance);
      scale = rsqrtf(squares / op.head_size() + op.epsilon);
    }
    float low[kCount], high[kCount];
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const float a = op.gamma ? x[n].low[i] * scale * gamma.low[i] : x[n].low[i];
      const float b = op.gamma ? x[n].high[i] * scale * gamma.high[i] : x[n].high[i];
      const float cosine = cos_sin[i / kFloats].low[i % kFloats], sine = cos_sin[i / kFloats].high[i % kFloats];
      low[i] = a * cosine - b * sine;
      high[i] = b * cosine + a * sine;
    }
    if (!has_columns || head_of(n) >= teams.heads) continue;
    T* const to = op.y.row<T>(token) + (head_of(n) * op.head_size() + column);
    store_pack(to, low);
    store_pack(to + half, high);
  }
}

}  // namespace

Support supports_rotary_pack_pairs(const Rotary& op, const DeviceInfo&) {
  if (op.head_size() % (2 * kPackSize<__half>) == 0 && op.head_size() <= 2 * kWarpSize * kPackSize<float>)
    return supported();
  return needs("a head size that is a multiple of 16, up to 256");
}

void launch_rotary_pack_pairs(const Rotary& op, const LaunchContext& context) {
  with_type(op.y.dtype, [&]<typename T>() {
    const unsigned lanes = std::bit_ceil<unsigned>(op.head_size() / 2 / kPackSize<T>);
    const RotaryTeams teams{op.heads(), ceil_div(op.heads(), kHeadsOfTeam), std::countr_zero(lanes)};
    const LaunchShape shape{.grid = dim3(ceil_div(int64_t{op.y.rows} * teams.of_token * lanes, kRotaryThreads)),
                            .block = dim3(kRotaryThreads),
                            .precedes_gemm = true};
    launch_dependent(rotary_pack_pairs<T>, shape, context, op, teams);
  });
}

}  // namespace floorline::cuda
