#include "kernels/cuda/device/ceilings.h"

#include <algorithm>
#include <chrono>
#include <limits>

#include "kernels/cuda/ceiling_kernels.h"
#include "kernels/registry/kernel.h"

namespace floorline::cuda {
namespace {

// Launches go back to back, so that all but the first of a round are timed without the host's delay.
double least_seconds(Stream& stream, const std::function<void()>& queue_work) {
  constexpr int kLaunchesPerRound = 4;
  constexpr std::chrono::milliseconds kDuration(100);  // An idle GPU takes a while to raise its clocks.

  const auto timeline = stream.make_timeline(kLaunchesPerRound + 1);
  double least_us = std::numeric_limits<double>::infinity();
  const auto end = std::chrono::steady_clock::now() + kDuration;
  do {
    timeline->mark(0);
    for (int i = 1; i <= kLaunchesPerRound; ++i) {
      queue_work();
      timeline->mark(i);
    }
    stream.synchronize();
    for (int i = 1; i <= kLaunchesPerRound; ++i) least_us = std::min(least_us, timeline->elapsed_us(i - 1, i));
  } while (std::chrono::steady_clock::now() < end);
  return least_us * 1e-6;
}

// By the linear layer's default variant. The factors are noise: zeros draw less power, and so run at higher clocks
// than any model does.
double flops_per_second(const Device& device, Stream& stream, Precision precision) {
  const DeviceInfo& gpu = device.info();
  const int side = gpu.emulated ? 64 : 4096;
  const Operand square = matrix(storage_type(precision), side, side);
  Op op = Linear{.x = square, .weight = square, .y = square, .allow_tf32 = precision == Precision::kTf32};

  LaunchContext context{.device = gpu, .stream = stream.handle()};
  std::vector<Buffer> memory;
  for (Operand* operand : operands(op)) {
    operand->data = memory.emplace_back(device.allocate(size_of(square.dtype) * side * side)).get();
    fill_with_noise(*operand, context);
  }

  const std::vector<Kernel> kernels = kernels_for(op, DeviceKind::kCuda);
  const Kernel& kernel = *std::ranges::find_if(kernels, [&](const Kernel& row) { return bool{row.supports(op, gpu)}; });
  const Buffer workspace = device.allocate(kernel.workspace_bytes(op, gpu));
  const auto prepared = kernel.prepare(op, gpu);
  context.workspace = workspace.get();
  context.prepared = prepared.get();

  kernel.launch(op, context);  // The first launch loads the code, which can take longer than all the rest.
  stream.synchronize();
  return 2.0 * side * side * side / least_seconds(stream, [&] { kernel.launch(op, context); });
}

double bytes_per_second(const Device& device, Stream& stream) {
  constexpr int kCacheMultiple = 8;  // Next to nothing is still in the cache when its turn comes again.
  const int chunks = ceil_div(kCacheMultiple * device.info().cache_bytes, kScanChunkBytes);
  const size_t bytes = size_t{kScanChunkBytes} * chunks;
  const Buffer memory = device.allocate(bytes);
  const Buffer found = device.allocate(sizeof(int32_t));
  stream.fill(memory.get(), std::byte{0}, bytes);

  const LaunchContext context{.device = device.info(), .stream = stream.handle()};
  const auto scan = [&] { scan_for_set_bits(memory.get(), chunks, reinterpret_cast<int32_t*>(found.get()), context); };
  return bytes / least_seconds(stream, scan);
}

}  // namespace

Ceilings measure_ceilings(const Device& device, Precision precision) {
  device.make_current();
  const auto stream = device.make_stream();
  return {.flops_per_second = flops_per_second(device, *stream, precision),
          .bytes_per_second = bytes_per_second(device, *stream)};
}

}  // namespace floorline::cuda
