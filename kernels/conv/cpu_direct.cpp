// A task is one line of one image's output: a matrix product of that line's windows with the packed filters.
// Nothing is unfolded. Each line of a window is contiguous and the next window starts one pixel on, so a tile reads x
// where it lies. Only zero padding, and filters that end within a panel, go through a thread's own buffer,
// and for bf16 arithmetic the rounded lines.

#include <algorithm>

#include "kernels/conv/cpu_variants.h"
#include "kernels/conv/packed_filters.h"
#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/cpu_direct.cpp"
#include <hwy/foreach_target.h>

#include "kernels/activation/cpu_function-inl.h"
#include "kernels/cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

// The lines of input that one line of output depends on, with their padding.
HWY_INLINE Image band_of(const Conv& op) { return {op.input.channels, op.side, op.input.width + 2 * op.padding}; }

// One line of output, in whole panels.
HWY_INLINE Image sums_of(const Conv& op) { return {round_up(op.filters, kPanelWidth), 1, op.output().width}; }

size_t floats_per_thread(const Conv& op) { return sums_of(op).size() + round_up(band_of(op).size(), kRowMultiple); }

const float* read_band(const Conv& op, const float* image, int line, float* buffer) {
  if (op.padding == 0) return image + op.input.offset(0, line, 0);
  const Image band = band_of(op);
  const int top = line - op.padding;
  std::fill_n(buffer, band.size(), 0.F);
  for (int y = std::max(top, 0); y < std::min(top + op.side, op.input.height); ++y)
    std::copy_n(image + op.input.offset(0, y, 0), op.input.width * band.channels,
                buffer + band.offset(0, y - top, op.padding));
  return buffer;
}

// A strip of filters stays in the first-level cache while the line's windows pass it.
template <typename Unit, typename Weight>
void multiply_line(const Conv& op, const Operand& filters, const Weight* band,
                   float* y) {  // NOLINT(readability-non-const-parameter)
  Unit unit;
  const Image sums = sums_of(op);
  const int panels = sums.channels / kPanelWidth, step = Unit::panels_for(sums.width);
  const int pixel = count_of<Weight>(op.input.channels);
  for (int panel = 0; panel < panels; panel += step) {
    const int filter = panel * kPanelWidth;
    for (int tile = 0; tile < ceil_div(sums.width, Unit::kRows); ++tile) {
      const Range pixels = Unit::rows_of(sums.width, tile);
      unit.multiply({.x = band + pixels.begin * pixel,
                     .x_stride = pixel,
                     .panels = panel_at<Weight>(filters, panel),
                     .panel_stride = int64_t{count_of<Weight>(filters.stride)} * kPanelWidth,
                     .depth = op.side * pixel,
                     .runs = op.side,
                     .run_stride = band_of(op).width * pixel,
                     .y = y + sums.offset(filter, 0, pixels.begin),
                     .y_stride = sums.channels,
                     .bias = op.bias.row<float>(0) + filter},
                    pixels.size(), std::min(step, panels - panel));
    }
  }
}

// Nine products are too few to pay for a tile's set-up. Here the filters stay in registers, and the line passes them.
void multiply_line_of_one_channel(const Conv& op, const Operand& filters, const float* band, float* y) {
  constexpr int kSide = 3, kTaps = kSide * kSide;
  const Image sums = sums_of(op);
  const int band_width = band_of(op).width;
  for (int filter = 0; filter < sums.channels; filter += kLanes) {
    const Vector bias = load(op.bias.row<float>(0) + filter);
    Vector weights[kTaps];
#pragma GCC unroll 9
    for (int tap = 0; tap < kTaps; ++tap)
      weights[tap] = load(panel_at<float>(filters, filter / kPanelWidth, tap) + filter % kPanelWidth);
    for (int x = 0; x < sums.width; ++x) {
      Vector sum = bias;
#pragma GCC unroll 9
      for (int tap = 0; tap < kTaps; ++tap)
        sum = hn::MulAdd(splat(band[tap / kSide * band_width + tap % kSide + x]), weights[tap], sum);
      store(sum, y + sums.offset(filter, 0, x));
    }
  }
}

// The band may be in `buffer`.
template <typename Unit>
void convolve_line(const Conv& op, const Operand& filters, const float* band, float* buffer, float* y) {
  if constexpr (kIsPair<typename Unit::Weight>) {
    auto* const rounded = reinterpret_cast<Bf16Pair*>(buffer);
    write_factors(band, band_of(op).size(), rounded);
    multiply_line<Unit>(op, filters, rounded, y);
  } else {
    op.input.channels == 1 && op.side == 3 ? multiply_line_of_one_channel(op, filters, band, y)
                                           : multiply_line<Unit>(op, filters, band, y);
  }
  if (op.function != Function::kIdentity) apply_to_row(op.function, y, y, sums_of(op).size());
}

void convolve(const Conv& op, const LaunchContext& context) {
  const Image output = op.output();
  const Image sums = sums_of(op);
  const Operand& filters = static_cast<const PackedFilters&>(*context.prepared).panels;
  with_unit<VectorUnit<float>>(context.device, filters.dtype == DType::kBF16, [&]<typename Unit>(Unit*) {
    parallel_for(context.device.threads, op.y.rows * output.height, [&](int task, int thread) {
      const int image = task / output.height, line = task % output.height;
      float* const own_sums = reinterpret_cast<float*>(context.workspace) + thread * floats_per_thread(op);
      float* const own_band = own_sums + sums.size();
      const float* const band = read_band(op, op.x.row<float>(image), line, own_band);
      float* const y = op.y.row<float>(image) + output.offset(0, line, 0);
      if (sums.channels == op.filters) return convolve_line<Unit>(op, filters, band, own_band, y);

      convolve_line<Unit>(op, filters, band, own_band, own_sums);
      for (int x = 0; x < output.width; ++x)
        std::copy_n(own_sums + sums.offset(0, 0, x), op.filters, y + output.offset(0, 0, x));
    });
  });
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline::cpu {
namespace {

HWY_EXPORT(convolve);

Support supports_bf16(const Conv& op, const DeviceInfo& device) {
  if (op.weight.dtype != DType::kBF16) return needs("bf16");
  if (device.bf16_unit == Bf16Unit::kOff) return needs("AVX-512 BF16 or AMX");
  return op.input.channels % 2 ? needs("an even number of channels") : supported();
}

size_t workspace_bytes(const Conv& op, const DeviceInfo& device) {
  return device.threads * HWY_STATIC_DISPATCH(floats_per_thread)(op) * sizeof(float);
}

template <DType kType>
std::shared_ptr<const Prepared> pack_filters(const Conv& op, const DeviceInfo&, int) {
  return std::make_shared<PackedFilters>(kType, op.weight);
}

}  // namespace

constinit const Variant<Conv> kConvDirectBf16{.name = "direct_bf16",
                                              .supports = supports_bf16,
                                              .workspace_bytes = workspace_bytes,
                                              .prepare = pack_filters<DType::kBF16>,
                                              .launch = FLOORLINE_DISPATCH(convolve)};

constinit const Variant<Conv> kConvDirect{.name = "direct",
                                          .workspace_bytes = workspace_bytes,
                                          .prepare = pack_filters<DType::kF32>,
                                          .launch = FLOORLINE_DISPATCH(convolve)};

}  // namespace floorline::cpu
#endif
