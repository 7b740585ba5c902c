// Winograd's F(2x2, 3x3) (Lavin and Gray, 2015): 2x2 outputs take 16 multiplications for each channel and filter,
// not 36.
//   y = Aᵀ [ Σ over channels (G g Gᵀ) ⊙ (Bᵀ d B) ] A,  for a filter g and a 4x4 patch d of the input.
// Each of the 16 points of that sum is a matrix product of patches with filters. A task is a run of patches along two
// lines of output, and stays in cache from its first transform to its last.
// The patches' transforms only add and subtract, so the error is about a plain sum's. An infinity may become NaN.

#include <algorithm>

#include "kernels/conv/cpu_variants.h"
#include "kernels/conv/winograd_filters.h"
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
    multiply<float>({.x = points + row * op.input.channels,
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

// An odd height or width ends halfway through a patch.
HWY_INLINE void finish_patch(Image output, const float* sums, const float* bias, int top, int left, float* image) {
  for (int filter = 0; filter < output.channels; filter += kLanes) {
    Vector m[4][4];
#pragma GCC unroll 16
    for (int i = 0; i < kWinogradPoints; ++i)
      m[i / 4][i % 4] = load(sums + i * kTaskPatches * output.channels + filter);
#pragma GCC unroll 4
    for (auto& line : m) collect(line[0], line[1], line[2], line[3]);
#pragma GCC unroll 2
    for (int x = 0; x < 2; ++x) collect(m[0][x], m[1][x], m[2][x], m[3][x]);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i)
      if (const int y = top + i / 2, x = left + i % 2; y < output.height && x < output.width)
        store(hn::Add(m[i / 2][i % 2], load(bias + filter)), image + output.offset(filter, y, x));
  }
}

void convolve_patches(const Conv& op, const WinogradFilters& filters, int image, int top, Range patches,
                      float* points) {
  const Image output = op.output();
  float* const sums = points + kWinogradPoints * kTaskPatches * op.input.channels;
  float* const y = op.y.row<float>(image);
  const int left = 2 * patches.begin;

  for (int i = 0; i < patches.size(); ++i)
    transform_patch(op.input, op.x.row<float>(image), filters.outside.data(), top - op.padding,
                    left + 2 * i - op.padding, points + i * op.input.channels);
  for (int point = 0; point < kWinogradPoints; ++point) {
    prefetch_share(output, y, top, patches, point);
    prefetch_share(op.input, op.x.row<float>(image), top - op.padding + 4, patches, point);  // For the task below.
    multiply_point(op, filters.points, point, points, patches.size(), sums);
  }
  for (int i = 0; i < patches.size(); ++i)
    finish_patch(output, sums + i * op.filters, op.bias.row<float>(0), top, left + 2 * i, y);

  if (op.function == Function::kIdentity) return;
  for (int line = top; line < std::min(top + 2, output.height); ++line) {
    float* const run = y + output.offset(0, line, left);
    apply_to_row(op.function, run, run, (std::min(2 * patches.end, output.width) - left) * op.filters);
  }
}

void convolve_winograd(const Conv& op, const LaunchContext& context) {
  const int down = ceil_div(op.output().height, 2), across = ceil_div(op.output().width, 2);
  const int runs = ceil_div(across, kTaskPatches);
  parallel_for(context.device.threads, op.y.rows * down * runs, [&](int task, int thread) {
    convolve_patches(op, static_cast<const WinogradFilters&>(*context.prepared), task / runs / down,
                     task / runs % down * 2, piece(across, runs, task % runs),
                     reinterpret_cast<float*>(context.workspace) + thread * winograd_floats_per_thread(op));
  });
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline::cpu {

Support supports_conv_winograd(const Conv& op, const DeviceInfo&) {
  if (op.side != 3) return needs("a 3x3 window");
  if (op.input.channels % kRowMultiple || op.filters % kRowMultiple)
    return needs("channels and filters that are multiples of 16");
  return supported();
}

size_t conv_winograd_workspace_bytes(const Conv& op, const DeviceInfo& device) {
  return device.threads * HWY_STATIC_DISPATCH(winograd_floats_per_thread)(op) * sizeof(float);
}

std::shared_ptr<const Prepared> prepare_conv_winograd(const Conv& op, const DeviceInfo&, int) {
  return std::make_shared<WinogradFilters>(op);
}

void launch_conv_winograd(const Conv& op, const LaunchContext& context) {
  HWY_EXPORT(convolve_winograd);
  HWY_DYNAMIC_DISPATCH(convolve_winograd)(op, context);
}

}  // namespace floorline::cpu
#endif
