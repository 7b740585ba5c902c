// What it costs for every block to wait for every other, at a kernel boundary or a grid barrier: a line of JSON each.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/error.h"
#include "tests/microbenchmarks/relay.h"

namespace floorline::cuda {
namespace {

struct Way {
  const char* name;
  bool in_graph = false;
  bool overlaps = false;
  bool has_barriers = false;
};

// The likeliest to hang come last.
constexpr std::array<Way, 5> kWays{{{.name = "stream"},
                                    {.name = "graph", .in_graph = true},
                                    {.name = "stream, PDL", .overlaps = true},
                                    {.name = "graph, PDL", .in_graph = true, .overlaps = true},
                                    {.name = "grid barrier", .has_barriers = true}}};
constexpr int kSteps = 500;  // Even, so that the counts end in their first row.
constexpr int kRounds = 101;
constexpr int kEmulatedSteps = 4;

void require_whole_relay(const Relay& relay, const Way& way, Stream& stream) {
  std::vector<int32_t> counts(relay.blocks);
  stream.download(counts.data(), relay.counts, counts.size() * sizeof(int32_t));
  stream.synchronize();
  for (const int32_t count : counts)
    if (count != relay.steps) fail("{}: a block did not wait: expected {}, found {}.", way.name, relay.steps, count);
}

// The median time of a step, with a block on every multiprocessor.
double step_us(const Way& way, const Device& device) {
  const DeviceInfo& gpu = device.info();
  const int blocks = gpu.emulated && way.has_barriers ? 1 : gpu.multiprocessors;  // The emulator runs one at a time.
  const size_t bytes = (2 * blocks + 1) * sizeof(int32_t);
  const Buffer memory = device.allocate(bytes);
  auto* const words = reinterpret_cast<int32_t*>(memory.get());
  const Relay relay{.counts = words,
                    .arrivals = words + 2 * blocks,
                    .blocks = blocks,
                    .steps = gpu.emulated ? kEmulatedSteps : kSteps};

  const std::unique_ptr<Stream> stream = device.make_stream();
  const LaunchContext context{.device = gpu, .stream = stream->handle(), .options = {.overlaps = way.overlaps}};
  const auto queue = [&] { (way.has_barriers ? relay_across_barriers : relay_across_kernels)(relay, context); };
  const std::unique_ptr<Replay> replay = way.in_graph ? stream->capture(queue) : nullptr;
  const std::unique_ptr<Timeline> bounds = stream->make_timeline(2);

  std::vector<double> samples(gpu.emulated ? 1 : kRounds);
  for (double& us : samples) {
    stream->fill(words, std::byte{0}, bytes);
    give_the_host_a_head_start(context);
    bounds->mark(0);
    replay ? replay->launch() : queue();
    bounds->mark(1);
    require_whole_relay(relay, way, *stream);
    us = bounds->elapsed_us(0, 1) / relay.steps;
  }
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

void print_costs() {
  const std::shared_ptr<const Device> device = open_cuda(0);
  const DeviceInfo& gpu = device->info();
  device->make_current();
  for (const Way& way : kWays) {
    if (way.overlaps && !gpu.has_dependent_launch) continue;
    const double us = step_us(way, *device);
    const nlohmann::json line{{"name", way.name}, {"us", gpu.emulated ? nlohmann::json() : nlohmann::json(us)}};
    fmt::print("{}\n", line.dump());
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace floorline::cuda

int main() {
  try {
    floorline::cuda::print_costs();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "microbenchmarks: %s\n", error.what());
    return 1;
  }
}
