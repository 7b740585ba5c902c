// For a run of an image's pixels, a thread copies out their windows, turns dy, and has the linear kernel multiply them.

#include "kernels/conv_weight_gradient/conv_weight_gradient.h"
#include "kernels/cpu/column_sums.h"
#include "kernels/cpu/panels.h"
#include "kernels/linear/cpu_variants.h"

namespace floorline {
namespace {

constexpr int kUnfoldedPixels = 96;

struct Unfolded {
  Operand window;
  Operand windows;  // In panels.
  Operand turned_dy;

  Unfolded(const ConvWeightGradient& op, cpu::WorkspaceAllocator& allocator)
      : window(allocator.take(1, op.dweight.width)),
        windows(allocator.take(op.dweight.width, kUnfoldedPixels, Layout::kPanels)),
        turned_dy(allocator.take(op.dweight.rows, kUnfoldedPixels)) {}

  static size_t bytes(const ConvWeightGradient& op) {
    cpu::WorkspaceAllocator allocator;
    const Unfolded counted(op, allocator);
    return allocator.bytes();
  }
};

void copy_window(const ConvWeightGradient& op, const float* image, int pixel, float* window) {
  const int top = pixel / op.output().width - op.padding, left = pixel % op.output().width - op.padding;
  const int first = std::max(left, 0), end = std::min(left + op.side, op.input.width);
  const Image shape{op.input.channels, op.side, op.side};
  if (op.padding > 0) std::fill_n(window, shape.size(), 0.F);
  for (int y = std::max(top, 0); y < std::min(top + op.side, op.input.height) && first < end; ++y)
    std::copy_n(image + op.input.offset(0, y, first), (end - first) * shape.channels,
                window + shape.offset(0, y - top, first - left));
}

void add_image(const ConvWeightGradient& op, int64_t image, const Unfolded& scratch, const Operand& sums) {
  const int filters = op.dweight.rows;
  for (int first = 0; first < op.pixels(); first += kUnfoldedPixels) {
    const int count = std::min(kUnfoldedPixels, op.pixels() - first);
    for (int i = 0; i < count; ++i) {
      copy_window(op, op.x.row<float>(image), first + i, scratch.window.row<float>(0));
      cpu::pack_columns(scratch.window, cpu::block_of(scratch.windows, 0, op.dweight.width, i, 1));
    }
    cpu::transpose(
        {.rows = count, .width = filters, .stride = filters, .data = op.dy.row<float>(image) + first * filters},
        scratch.turned_dy);
    cpu::multiply_alone({.x = cpu::block_of(scratch.turned_dy, 0, filters, 0, count),
                         .weight = scratch.windows,
                         .residual = sums,
                         .y = sums});
  }
}

int64_t padded_size(const ConvWeightGradient& op) { return int64_t{op.dweight.rows} * op.dweight.stride; }

size_t unfolding_bytes(const ConvWeightGradient& op, const DeviceInfo& device) {
  return cpu::column_sums_bytes(op.x.rows, padded_size(op)) + device.threads * Unfolded::bytes(op);
}

void multiply_unfolded(const ConvWeightGradient& op, const LaunchContext& context) {
  std::byte* const scratch = context.workspace + cpu::column_sums_bytes(op.x.rows, padded_size(op));
  const float* all = cpu::sum_columns(context, op.x.rows, padded_size(op), [&](int64_t image, float* part, int thread) {
    cpu::WorkspaceAllocator allocator(scratch + thread * Unfolded::bytes(op));
    Operand sums = op.dweight;
    sums.data = part;
    add_image(op, image, Unfolded(op, allocator), sums);
  });
  std::copy_n(all, padded_size(op), op.dweight.row<float>(0));
}

}  // namespace

Variants<ConvWeightGradient> ConvWeightGradient::cpu_variants() {
  static constexpr Variant<ConvWeightGradient> kTable[] = {
      {.name = "unfolded", .workspace_bytes = unfolding_bytes, .launch = multiply_unfolded}};
  return kTable;
}

}  // namespace floorline
