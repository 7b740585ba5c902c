// y = max_pool(relu(conv(relu(conv(x))))), for the MNIST net: 3x3 windows, and 1, 32 and 64 channels
// Mapping:  a block has a band of one image. It computes the first convolution into shared memory while the second's
//           filters are on their way there. The second is a matrix product whose left factor is never unfolded, since
//           ldmatrix takes each row from an address of its own. A warp has two lines of it, and pools them in
//           registers.
// Layout:   fp16 or bf16.
// Numerics: sums are fp32, and the first convolution is rounded to 16 bits. Bias and ReLU keep the order of values,
//           so they come after the pooling, where there are a quarter as many.

#include "kernels/activation/function.cuh"
#include "kernels/conv_block/conv_block.h"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/reduce.cuh"

namespace floorline {
namespace {

using namespace cuda;

constexpr int kSide = 3;
constexpr int kTaps = kSide * kSide;
constexpr int kChannels = 32;
constexpr int kFilters = 64;
constexpr int kDepth = kTaps * kChannels;
constexpr int kPack = kPackSize<__half>;

// Two bands to an MNIST image make 128 blocks of a batch of 64, about one for each of an H100's multiprocessors.
constexpr int kWarps = 6;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kBandLines = 2 * kWarps;
constexpr int kBandWidth = 24;
constexpr int kPixelTiles = kBandWidth / 8;

// A spare pack makes each row an odd number of packs long, so the 8 rows of a matrix load fall in different banks.
template <typename T>
struct Band {
  T filters[kFilters][kDepth + kPack];
  T bias[kFilters];
  T middle[kBandLines + 2][kBandWidth + 2][kChannels + kPack];
  float pixels[kBandLines + 4][kBandWidth + 4];
};

// The 8 of the first convolution's filters that one thread applies.
template <typename T>
struct FirstFilters {
  static constexpr int kTeam = kChannels / kPack;

  float taps[kPack][kTaps];
  Pack<T> bias;

  __device__ static int channel() { return threadIdx.x % kTeam * kPack; }

  __device__ __forceinline__ explicit FirstFilters(const Conv& op) : bias(load_pack<T>(op.bias, 0, channel())) {
#pragma unroll
    for (int i = 0; i < kPack; ++i) {
      const Pack<T> packs[2] = {load_pack<T>(op.weight, channel() + i, 0),
                                load_pack<T>(op.weight, channel() + i, kPack)};
#pragma unroll
      for (int tap = 0; tap < kTaps; ++tap) taps[i][tap] = packs[tap / kPack][tap % kPack];
    }
  }

  __device__ __forceinline__ void apply(Band<T>& band) const {
    for (int pixel = threadIdx.x / kTeam; pixel < (kBandLines + 2) * (kBandWidth + 2); pixel += kThreads / kTeam) {
      const int y = pixel / (kBandWidth + 2), x = pixel % (kBandWidth + 2);
      float sums[kPack];
#pragma unroll
      for (int i = 0; i < kPack; ++i) {
        sums[i] = bias[i];
#pragma unroll
        for (int tap = 0; tap < kTaps; ++tap) sums[i] += band.pixels[y + tap / kSide][x + tap % kSide] * taps[i][tap];
      }
      activate(Function::kRelu, sums);
      store_pack(&band.middle[y][x][channel()], sums);
    }
  }
};

// All of a thread's loads go out before the first is stored.
template <typename T>
__device__ __forceinline__ void load_pixels(Band<T>& band, const Conv& op, int image, int top) {
  constexpr int kWidth = kBandWidth + 4, kLinesAtOnce = kThreads / kWidth,
                kTurns = ceil_div(kBandLines + 4, kLinesAtOnce);
  const int first_line = threadIdx.x / kWidth, x = threadIdx.x % kWidth;
  T pixels[kTurns];
#pragma unroll
  for (int turn = 0; turn < kTurns; ++turn) {
    const int y = min(top + first_line + turn * kLinesAtOnce, op.input.height - 1);  // Past an edge, any pixel serves.
    pixels[turn] = op.x.row<T>(image)[op.input.offset(0, y, min(x, op.input.width - 1))];
  }
#pragma unroll
  for (int turn = 0; turn < kTurns; ++turn)
    if (const int y = first_line + turn * kLinesAtOnce; first_line < kLinesAtOnce && y < kBandLines + 4)
      band.pixels[y][x] = static_cast<float>(pixels[turn]);
}

// A tile's 16 rows are 8 pixels of the warp's upper line, and the 8 below them.
using PixelSums = float[kPixelTiles][kFilters / 8][4];

template <typename T>
__device__ __forceinline__ void multiply(PixelSums& sums, const Band<T>& band, int warp, int lane) {
#pragma unroll 2
  for (int k = 0; k < kDepth; k += 16) {
    const int tap = k / kChannels;
    uint32_t windows[kPixelTiles][4];
#pragma unroll
    for (int tile = 0; tile < kPixelTiles; ++tile)
      load_matrices(windows[tile], &band.middle[2 * warp + lane / 8 % 2 + tap / kSide]
                                               [8 * tile + lane % 8 + tap % kSide][k % kChannels + lane / 16 * 8]);
#pragma unroll
    for (int filter = 0; filter < kFilters; filter += 16) {
      uint32_t b[4];
      load_matrices(b, &band.filters[filter + lane / 16 * 8 + lane % 8][k + lane / 8 % 2 * 8]);
#pragma unroll
      for (int tile = 0; tile < kPixelTiles; ++tile) {
        mma_16x8x16<T>(sums[tile][filter / 8], windows[tile], b[0], b[1]);
        mma_16x8x16<T>(sums[tile][filter / 8 + 1], windows[tile], b[2], b[3]);
      }
    }
  }
}

__device__ __forceinline__ float larger_or_nan(float a, float b) { return a > b || std::isnan(a) ? a : b; }

// A window's left half is in one lane, and its right half four lanes on. Of each 16 filters, the left lane finishes
// some of the first 8 and the right lane some of the rest.
template <typename T>
__device__ __forceinline__ void pool_and_store(const PixelSums& sums, const Band<T>& band, const MaxPool& op, int image,
                                               int line, int lane) {
  const Image output = op.output();
  const bool is_right = lane / 4 % 2;
#pragma unroll
  for (int first = 0; first < kFilters; first += 16) {
    const int filter = first + 8 * is_right + 2 * (lane % 4);
#pragma unroll
    for (int tile = 0; tile < kPixelTiles; ++tile) {
      float pair[2];
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const float low = larger_or_nan(sums[tile][first / 8][i], sums[tile][first / 8][2 + i]);
        const float high = larger_or_nan(sums[tile][first / 8 + 1][i], sums[tile][first / 8 + 1][2 + i]);
        pair[i] = larger_or_nan(is_right ? high : low, __shfl_xor_sync(kAllLanes, is_right ? low : high, 4)) +
                  static_cast<float>(band.bias[filter + i]);
      }
      activate(Function::kRelu, pair);
      if (const int x = 4 * tile + lane / 8; x < output.width)
        store_pair(op.y.row<T>(image) + output.offset(filter, line, x), pair[0], pair[1]);
    }
  }
}

template <typename T>
__global__ void __launch_bounds__(kThreads) conv_block_tensor_core(ConvBlock op, Overlap overlap) {
  Band<T>& band = *dynamic_shared<Band<T>>();
  const int image = blockIdx.x, top = blockIdx.y * kBandLines;
  for (int i = threadIdx.x * kPack; i < kFilters * kDepth; i += kThreads * kPack)
    copy_async_16(&band.filters[i / kDepth][i % kDepth], op.second.weight.row<T>(i / kDepth) + i % kDepth, true);
  if (const int i = threadIdx.x * kPack; i < kFilters) copy_async_16(&band.bias[i], op.second.bias.row<T>(0) + i, true);
  commit_copies();
  const FirstFilters<T> first(op.first);

  wait_for_earlier_kernel(overlap);
  load_pixels(band, op.first, image, top);
  __syncthreads();
  first.apply(band);
  wait_for_copies<0>();
  __syncthreads();

  const int warp = threadIdx.x / kWarpSize, lane = threadIdx.x % kWarpSize;
  const int line = top / 2 + warp;
  if (line >= op.pool.output().height) return;
  PixelSums sums = {};
  multiply(sums, band, warp, lane);
  pool_and_store(sums, band, op.pool, image, line, lane);
}

Support supports_tensor_core(const ConvBlock& op, const DeviceInfo& device) {
  const auto is_like = [](const Conv& conv, int channels, int filters) {
    return conv.input.channels == channels && conv.filters == filters && conv.side == kSide && conv.padding == 0 &&
           conv.function == Function::kRelu;
  };
  if (!is_like(op.first, 1, kChannels) || !is_like(op.second, kChannels, kFilters) || op.pool.side != 2 ||
      op.second.output().width > kBandWidth)
    return needs("the MNIST net's layers, on images up to 28 pixels wide");
  return has_tensor_cores(op.pool.y.dtype, device);
}

void launch_tensor_core(const ConvBlock& op, const LaunchContext& context) {
  with_16_bit_type(op.pool.y.dtype, [&]<typename T>() {
    const LaunchShape shape{.grid = dim3(op.pool.y.rows, ceil_div(op.pool.output().height, kWarps)),
                            .block = dim3(kThreads),
                            .shared_bytes = sizeof(Band<T>)};
    launch_dependent(conv_block_tensor_core<T>, shape, context, op);
  });
}

size_t intermediate_bytes(const ConvBlock& op, const DeviceInfo&) {
  return op.first.y.aligned_bytes() + op.second.y.aligned_bytes();
}

void launch_in_turn(const ConvBlock& op, const LaunchContext& context) {
  auto [first, second, pool] = op;
  first.y.data = second.x.data = context.workspace;
  second.y.data = pool.x.data = context.workspace + first.y.aligned_bytes();
  launch_plainest_on_gpu(first, context);
  launch_plainest_on_gpu(second, context);
  launch_plainest_on_gpu(pool, context);
}

}  // namespace

Variants<ConvBlock> ConvBlock::cuda_variants() {
  static constexpr Variant<ConvBlock> kTable[] = {
      {.name = "tensor_core", .supports = supports_tensor_core, .launch = launch_tensor_core},
      {.name = "in_turn", .workspace_bytes = intermediate_bytes, .launch = launch_in_turn},
  };
  return kTable;
}

}  // namespace floorline
