// A task takes a band of one image through both convolutions and the pooling, in buffers of its thread's own that stay
// in the second-level cache. Neighbouring bands repeat a few lines of the first convolution.

#include <algorithm>

#include "kernels/conv/cpu_variants.h"
#include "kernels/conv_block/conv_block.h"
#include "kernels/cpu/threads.h"
#include "kernels/cpu/tile.h"

namespace floorline {
namespace {

DeviceInfo one_thread_of(const DeviceInfo& device) { return {.bf16_unit = device.bf16_unit}; }

struct BlockFilters : Prepared {
  std::shared_ptr<const Prepared> first, second;
};

// A band is a small image only where no padding lies between it and the next.
int bands_per_image(const ConvBlock& op, int threads) {
  if (op.first.padding > 0 || op.second.padding > 0) return 1;
  return std::min(op.pool.output().height, ceil_div(cpu::enough_tasks(threads), op.pool.y.rows));
}

Operand image_at(void* data, const Image& image) {
  Operand operand = matrix(DType::kF32, 1, image.size());
  operand.data = data;
  return operand;
}

// The op that gives some lines of one image's result, with what passes between its parts in `buffers`.
ConvBlock band_of(ConvBlock op, int image, cpu::Range lines, std::byte* buffers) {
  const int left_out = (op.pool.output().height - lines.size()) * op.pool.side;
  float* const x = op.first.x.row<float>(image) + op.first.input.offset(0, lines.begin * op.pool.side, 0);
  float* const y = op.pool.y.row<float>(image) + op.pool.output().offset(0, lines.begin, 0);
  for (Image* input : {&op.first.input, &op.second.input, &op.pool.input}) input->height -= left_out;
  op.first.x = image_at(x, op.first.input);
  op.first.y = op.second.x = image_at(buffers, op.second.input);
  op.second.y = op.pool.x = image_at(buffers + op.first.y.aligned_bytes(), op.pool.input);
  op.pool.y = image_at(y, op.pool.output());
  return op;
}

size_t buffer_bytes(const ConvBlock& op) {
  return image_at(nullptr, op.second.input).aligned_bytes() + image_at(nullptr, op.pool.input).aligned_bytes();
}

template <const Variant<Conv>& kSecond, bool kPoolsInRegisters = false>
struct InBands {
  static size_t bytes_per_thread(const ConvBlock& op, const DeviceInfo& alone) {
    const size_t of_parts =
        std::max(cpu::kConvDirect.workspace_bytes(op.first, alone), kSecond.workspace_bytes(op.second, alone));
    return buffer_bytes(op) + round_up(of_parts, kBufferAlignment);
  }

  static size_t workspace_bytes(const ConvBlock& op, const DeviceInfo& device) {
    return device.threads * bytes_per_thread(op, one_thread_of(device));
  }

  static std::shared_ptr<const Prepared> prepare(const ConvBlock& op, const DeviceInfo& device, int) {
    const auto filters = std::make_shared<BlockFilters>();
    filters->first = cpu::kConvDirect.prepare(op.first, device, 0);
    filters->second = kSecond.prepare(op.second, device, 0);
    return filters;
  }

  static void convolve_and_pool(ConvBlock& band, const LaunchContext& context) {
    if constexpr (kPoolsInRegisters) {
      band.second.y = band.pool.y;
      cpu::launch_conv_winograd_pooled(band.second, context);
    } else {
      kSecond.launch(band.second, context);
      MaxPool::cpu_variants().front().launch(band.pool, context);
    }
  }

  static void launch(const ConvBlock& op, const LaunchContext& context) {
    const auto& filters = static_cast<const BlockFilters&>(*context.prepared);
    const DeviceInfo alone = one_thread_of(context.device);
    const int bands = bands_per_image(op, context.device.threads);
    const size_t own_bytes = bytes_per_thread(op, alone);
    cpu::parallel_for(context.device.threads, op.pool.y.rows * bands, [&](int task, int thread) {
      std::byte* const buffers = context.workspace + thread * own_bytes;
      std::byte* const workspace = buffers + buffer_bytes(op);
      ConvBlock band = band_of(op, task / bands, cpu::piece(op.pool.output().height, bands, task % bands), buffers);
      cpu::kConvDirect.launch(band.first, {.device = alone, .workspace = workspace, .prepared = filters.first.get()});
      convolve_and_pool(band, {.device = alone, .workspace = workspace, .prepared = filters.second.get()});
    });
  }

  static constexpr Variant<ConvBlock> variant(std::string_view name,
                                              Support (*supports)(const ConvBlock&, const DeviceInfo&)) {
    return {
        .name = name, .supports = supports, .workspace_bytes = workspace_bytes, .prepare = prepare, .launch = launch};
  }
};

Support supports_bf16_bands(const ConvBlock& op, const DeviceInfo& device) {
  return cpu::kConvDirectBf16.supports(op.second, device);
}

Support supports_winograd_bands(const ConvBlock& op, const DeviceInfo& device) {
  if (op.pool.side != 2) return needs("a 2x2 pooling");
  if (op.second.function != Function::kRelu && op.second.function != Function::kIdentity)
    return needs("a ReLU before the pooling, or no function");
  return cpu::kConvWinograd.supports(op.second, device);
}

}  // namespace

Variants<ConvBlock> ConvBlock::cpu_variants() {
  static constexpr Variant<ConvBlock> kTable[] = {
      InBands<cpu::kConvDirectBf16>::variant("direct_bf16", supports_bf16_bands),
      InBands<cpu::kConvWinograd, true>::variant("winograd", supports_winograd_bands),
      InBands<cpu::kConvDirect>::variant("direct", nullptr),
  };
  return kTable;
}

}  // namespace floorline
