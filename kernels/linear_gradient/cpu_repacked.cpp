// Both gradients are the forward kernel on factors that are laid out for it in the workspace, a slab at a time so that
// it finds them in cache. No second copy of the weights is kept.

#include "kernels/cpu/panels.h"
#include "kernels/cpu/threads.h"
#include "kernels/linear/cpu_variants.h"
#include "kernels/linear_gradient/linear_gradient.h"

namespace floorline {
namespace {

constexpr int kSlabSide = 768;  // Of weights. It is also the depth that the forward kernel sums at once.
constexpr int kSlabTokens = 768;

// Calls visit(first, size) for nearly equal pieces, each starting on a panel.
template <typename Visit>
void for_each_slab(int total, int most, const Visit& visit) {
  const int size = round_up(ceil_div(total, ceil_div(total, most)), kRowMultiple);
  for (int first = 0; first < total; first += size) visit(first, std::min(size, total - first));
}

// A task lays out one band.
template <typename Visit>
void for_each_band(const LaunchContext& context, int total, const Visit& visit) {
  constexpr int kWideBand = 64;
  const int side = total >= kWideBand * cpu::enough_tasks(context.device.threads) ? kWideBand : kRowMultiple;
  cpu::parallel_for(context.device.threads, ceil_div(total, side),
                    [&](int band, int) { visit(band * side, std::min(side, total - band * side)); });
}

// For the forward kernel, in what the slabs leave of the workspace.
LaunchContext context_after(const cpu::WorkspaceAllocator& slabs, const LaunchContext& context) {
  return {.device = context.device, .workspace = context.workspace + slabs.bytes()};
}

Operand take_weight_slab(const LinearInputGradient& op, cpu::WorkspaceAllocator& allocator) {
  return allocator.take(std::min(op.weight.width, kSlabSide), std::min(op.weight.rows, kSlabSide), Layout::kPanels,
                        op.weight.dtype);
}

void multiply_repacked(const LinearInputGradient& op, const LaunchContext& context) {
  using cpu::block_of;
  cpu::WorkspaceAllocator allocator(context.workspace);
  const Operand slab = take_weight_slab(op, allocator);
  for_each_slab(op.weight.width, kSlabSide, [&](int column, int width) {
    const Operand dx = block_of(op.dx, 0, op.dx.rows, column, width);
    for_each_slab(op.weight.rows, kSlabSide, [&](int row, int rows) {
      for_each_band(context, rows, [&](int first, int count) {
        cpu::transpose_panels(block_of(op.weight, row + first, count, column, width),
                              block_of(slab, 0, width, first, count));
      });
      cpu::launch_linear_packed({{.x = block_of(op.dy, 0, dx.rows, row, rows),
                                  .weight = slab,
                                  .residual = row > 0 ? dx : block_of(op.addend, 0, dx.rows, column, width),
                                  .y = dx}},
                                context_after(allocator, context));
    });
  });
}

std::pair<Operand, Operand> take_token_slabs(const LinearWeightGradient& op, const DeviceInfo& device,
                                             cpu::WorkspaceAllocator& allocator) {
  const DType factors = op.allow_bf16 && device.bf16_unit != Bf16Unit::kOff ? DType::kBF16 : DType::kF32;
  const int tokens = std::min(op.x.rows, kSlabTokens);
  return {allocator.take(std::min(op.dy.width, kSlabSide), tokens),
          allocator.take(op.x.width, tokens, Layout::kPanels, factors)};
}

void multiply_repacked(const LinearWeightGradient& op, const LaunchContext& context) {
  using cpu::block_of, cpu::rows_of;
  cpu::WorkspaceAllocator allocator(context.workspace);
  const std::pair<Operand, Operand> slabs = take_token_slabs(op, context.device, allocator);
  const Operand &turned_dy = slabs.first, &panels = slabs.second;
  for_each_slab(op.x.rows, kSlabTokens, [&](int token, int tokens) {
    for_each_band(context, tokens, [&](int first, int count) {
      cpu::pack_columns(rows_of(op.x, token + first, count), block_of(panels, 0, panels.rows, first, count));
    });
    for_each_slab(op.dy.width, kSlabSide, [&](int row, int rows) {
      for_each_band(context, tokens, [&](int first, int count) {
        cpu::transpose(block_of(op.dy, token + first, count, row, rows), block_of(turned_dy, 0, rows, first, count));
      });
      const Operand dweight = rows_of(op.dweight, row, rows);
      cpu::launch_linear_packed({{.x = block_of(turned_dy, 0, rows, 0, tokens),
                                  .weight = panels,
                                  .residual = token > 0 ? dweight : rows_of(op.addend, row, rows),
                                  .y = dweight}},
                                context_after(allocator, context));
    });
  });
}

size_t slab_bytes(const LinearInputGradient& op, const DeviceInfo& device) {
  cpu::WorkspaceAllocator allocator;
  const Operand slab = take_weight_slab(op, allocator);
  const Operand dy = matrix(DType::kF32, op.dy.rows, slab.width);
  return allocator.bytes() + cpu::linear_packed_workspace_bytes({{.x = dy, .weight = slab}}, device);
}

size_t slab_bytes(const LinearWeightGradient& op, const DeviceInfo& device) {
  cpu::WorkspaceAllocator allocator;
  const auto [turned_dy, panels] = take_token_slabs(op, device, allocator);
  return allocator.bytes() + cpu::linear_packed_workspace_bytes({{.x = turned_dy, .weight = panels}}, device);
}

}  // namespace

Variants<LinearInputGradient> LinearInputGradient::cpu_variants() {
  static constexpr Variant<LinearInputGradient> kTable[] = {{.name = "repacked",
                                                             .weight_layout = Layout::kPanels,
                                                             .workspace_bytes = slab_bytes,
                                                             .launch = multiply_repacked}};
  return kTable;
}

Variants<LinearWeightGradient> LinearWeightGradient::cpu_variants() {
  static constexpr Variant<LinearWeightGradient> kTable[] = {
      {.name = "repacked", .workspace_bytes = slab_bytes, .launch = multiply_repacked}};
  return kTable;
}

}  // namespace floorline
