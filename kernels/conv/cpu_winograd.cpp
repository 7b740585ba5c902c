// Winograd's F(2x2, 3x3) (Lavin and Gray, 2015): 2x2 outputs take 16 multiplications for each channel and filter,
// not 36.
//   y = Aᵀ [ Σ over channels (G g Gᵀ) ⊙ (Bᵀ d B) ] A,  for a filter g and a 4x4 patch d of the input.
// Each of the 16 points of that sum is a matrix product of patches with filters. A task is a run of patches along two
// lines of output, and stays in cache from its first transform to its last.
// The patches' transforms only add and subtract, so the error is about a plain sum's. An infinity may become NaN.

#include <algorithm>

#include "kernels/conv/cpu_variants.h"
#include "kernels/conv/packed_filters.h"
#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/cpu_winograd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/activation/cpu_function-inl.h"
#include "kernels/cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

constexpr int kTaskPatches = 2 * kMostTileRows;

// A thread's transformed patches, [point][patch][channel], and then their sums, [point][patch][filter].
size_t winograd_floats_per_thread(const Conv& op) {
  return size_t{kWinogradPoints} * kTaskPatches * (op.input.channels + op.filters);
}

// Bᵀ, along one line or column of a patch.
HWY_INLINE void spread(Vector& a, Vector& b, Vector& c, Vector& d) {
  const Vector sum = hn::Add(b, c);
  a = hn::Sub(a, c);
  d = hn::Sub(b, d);
  c = hn::Sub(c, b);
  b = sum;
}

// Aᵀ, which leaves its two results in a and b.
HWY_INLINE void collect(Vector& a, Vector& b, Vector c, Vector d) {
  a = hn::Add(hn::Add(a, b), c);
  b = hn::Sub(hn::Sub(b, c), d);
}

HWY_INLINE void transform_patch(Image input, const float* image, const float* outside, int top, int left, float* to) {
  const float* pixels[kWinogradPoints];
#pragma GCC unroll 16
  for (int i = 0; i < kWinogradPoints; ++i) {
    const int y = top + i / 4, x = left + i % 4;
    pixels[i] = y >= 0 && y < input.height && x >= 0 && x < input.width ? image + input.offset(0, y, x) : outside;
  }
  for (int channel = 0; channel < input.channels; channel += kLanes) {
    Vector d[4][4];
#pragma GCC unroll 16
    for (int i = 0; i < kWinogradPoints; ++i) d[i / 4][i % 4] = load(pixels[i] + channel);
#pragma GCC unroll 4
    for (int x = 0; x < 4; ++x) spread(d[0][x], d[1][x], d[2][x], d[3][x]);
#pragma GCC unroll 4
    for (auto& line : d) spread(line[0], line[1], line[2], line[3]);
#pragma GCC unroll 16
    for (int i = 0; i < kWinogradPoints; ++i) store(d[i / 4][i % 4], to + i * kTaskPatches * input.channels + channel);
  }
}

HWY_INLINE void multiply_point(const Conv& op, const Operand& filters, int point, const float* points, int patches,
                               float* sums) {
  const int tiles = ceil_div(patches, kTileRows);
  for (int tile = 0; tile < tiles; ++tile) {
    const Range rows = piece(patches, tiles, tile);
    const int row = point * kTaskPatches + rows.begin;
    VectorUnit<float>::multiply({.x = points + row * op.input.channels,
                                 .x_stride = op.input.channels,
                                 .panels = filters.row<float>(point * op.filters),
                                 .panel_stride = int64_t{filters.stride} * kPanelWidth,
                                 .depth = op.input.channels,
                                 .y = sums + row * op.filters,
                                 .y_stride = op.filters},
                                rows.size(), op.filters / kPanelWidth);
  }
}

// A sixteenth of the pixels under a run of patches, on two lines. The transforms would otherwise wait for memory, which
// the products leave idle.
HWY_INLINE void prefetch_share(Image shape, const float* image, int top, Range patches, int point) {
  constexpr int kShares = kWinogradPoints / 2, kFloatsPerCacheLine = 16;
  const int line = std::clamp(top + point / kShares, 0, shape.height - 1);
  const Range share = piece(2 * patches.size(), kShares, point % kShares);
  const int end = shape.offset(0, line, std::min(2 * patches.begin + share.end, shape.width));
  for (int i = shape.offset(0, line, 2 * patches.begin + share.begin); i < end; i += kFloatsPerCacheLine)
    __builtin_prefetch(image + i, 0, 2);
}

// The patch's four results for one vector of filters are left in m[0..1][0..1].
HWY_INLINE void collect_patch(const float* sums, int filters, Vector (&m)[4][4]) {
#pragma GCC unroll 16
  for (int i = 0; i < kWinogradPoints; ++i) m[i / 4][i % 4] = load(sums + i * kTaskPatches * filters);
#pragma GCC unroll 4
  for (auto& line : m) collect(line[0], line[1], line[2], line[3]);
#pragma GCC unroll 2
  for (int x = 0; x < 2; ++x) collect(m[0][x], m[1][x], m[2][x], m[3][x]);
}

// An odd height or width ends halfway through a patch.
HWY_INLINE void finish_patch(Image output, const float* sums, const float* bias, int top, int left, float* image) {
  for (int filter = 0; filter < output.channels; filter += kLanes) {
    Vector m[4][4];
    collect_patch(sums + filter, output.channels, m);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i)
      if (const int y = top + i / 2, x = left + i % 2; y < output.height && x < output.width)
        store(hn::Add(m[i / 2][i % 2], load(bias + filter)), image + output.offset(filter, y, x));
  }
}

HWY_INLINE void pool_patch(int filters, const float* sums, const float* bias, float* pixel) {
  for (int filter = 0; filter < filters; filter += kLanes) {
    Vector m[4][4];
    collect_patch(sums + filter, filters, m);
    store(hn::Add(larger(larger(m[0][0], m[0][1]), larger(m[1][0], m[1][1])), load(bias + filter)), pixel + filter);
  }
}

// What y holds. A patch gives 2x2 of its pixels, or pooled one.
template <int kPatchSide>
HWY_INLINE Image result_of(const Conv& op) {
  return {op.filters, op.output().height * kPatchSide / 2, op.output().width * kPatchSide / 2};
}

template <int kPatchSide>
void convolve_patches(const Conv& op, const WinogradFilters& filters, int image, int patch_line, Range patches,
                      float* points) {
  const Image result = result_of<kPatchSide>(op);
  float* const sums = points + kWinogradPoints * kTaskPatches * op.input.channels;
  const float *const x = op.x.row<float>(image), *const bias = op.bias.row<float>(0);
  float* const y = op.y.row<float>(image);
  const int top = kPatchSide * patch_line, left = kPatchSide * patches.begin;

  for (int i = 0; i < patches.size(); ++i)
    transform_patch(op.input, x, filters.outside.data(), 2 * patch_line - op.padding,
                    2 * (patches.begin + i) - op.padding, points + i * op.input.channels);
  for (int point = 0; point < kWinogradPoints; ++point) {
    if constexpr (kPatchSide == 2) {  // A block that pools has its x in cache, and little to write.
      prefetch_share(result, y, top, patches, point);
      prefetch_share(op.input, x, top - op.padding + 4, patches, point);  // For the task below.
    }
    multiply_point(op, filters.panels, point, points, patches.size(), sums);
  }
  for (int i = 0; i < patches.size(); ++i)
    kPatchSide == 2 ? finish_patch(result, sums + i * op.filters, bias, top, left + 2 * i, y)
                    : pool_patch(op.filters, sums + i * op.filters, bias, y + result.offset(0, top, left + i));

  if (op.function == Function::kIdentity) return;
  for (int line = top; line < std::min(top + kPatchSide, result.height); ++line) {
    float* const run = y + result.offset(0, line, left);
    apply_to_row(op.function, run, run, (std::min(kPatchSide * patches.end, result.width) - left) * op.filters);
  }
}

template <int kPatchSide>
void convolve_in_patches(const Conv& op, const LaunchContext& context) {
  const Image result = result_of<kPatchSide>(op);
  const int down = ceil_div(result.height, kPatchSide), across = ceil_div(result.width, kPatchSide);
  const int runs = ceil_div(across, kTaskPatches);
  parallel_for(context.device.threads, op.y.rows * down * runs, [&](int task, int thread) {
    convolve_patches<kPatchSide>(op, static_cast<const WinogradFilters&>(*context.prepared), task / runs / down,
                                 task / runs % down, piece(across, runs, task % runs),
                                 reinterpret_cast<float*>(context.workspace) + thread * winograd_floats_per_thread(op));
  });
}

void convolve_winograd(const Conv& op, const LaunchContext& context) { convolve_in_patches<2>(op, context); }
void convolve_and_pool(const Conv& op, const LaunchContext& context) { convolve_in_patches<1>(op, context); }

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline::cpu {
namespace {

HWY_EXPORT(convolve_winograd);
HWY_EXPORT(convolve_and_pool);

Support supports_winograd(const Conv& op, const DeviceInfo&) {
  if (op.side != 3) return needs("a 3x3 window");
  if (op.input.channels % kRowMultiple || op.filters % kRowMultiple)
    return needs("channels and filters that are multiples of 16");
  return supported();
}

size_t workspace_bytes(const Conv& op, const DeviceInfo& device) {
  return device.threads * HWY_STATIC_DISPATCH(winograd_floats_per_thread)(op) * sizeof(float);
}

std::shared_ptr<const Prepared> transform_filters(const Conv& op, const DeviceInfo&, int) {
  return std::make_shared<WinogradFilters>(op);
}

}  // namespace

constinit const Variant<Conv> kConvWinograd{.name = "winograd",
                                            .supports = supports_winograd,
                                            .workspace_bytes = workspace_bytes,
                                            .prepare = transform_filters,
                                            .launch = FLOORLINE_DISPATCH(convolve_winograd)};

void launch_conv_winograd_pooled(const Conv& op, const LaunchContext& context) {
  HWY_DYNAMIC_DISPATCH(convolve_and_pool)(op, context);
}

}  // namespace floorline::cpu
#endif
