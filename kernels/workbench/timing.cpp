#include "kernels/workbench/timing.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "kernels/workbench/plugin_call.h"
#include "kernels/workbench/seeded_op.h"

namespace floorline {
namespace {

constexpr int64_t kDistinctElements = 1 << 16;
constexpr size_t kMostColdBytes = 512 << 20;
constexpr int kMostCopies = 4096;

constexpr double kTurnUs = 300;  // Long beside the clock's error, and the launch of a graph.
constexpr int kMostLaunchesToFillATurn = 128;
constexpr int kLeastRounds = 3;
constexpr int kMostRounds = 25;
constexpr double kLongLaunchUs = 2000;  // The host's time is nothing beside it, so it needs no graph.
constexpr double kMostOverrunUs = 300e3;

// For tuning. The smallest weights are fetched in a moment, and would take thousands of copies. A virtual machine may
// announce the cache of all its host's cores, so a CPU gets only as many as fill the cache that a few cores have.
size_t copies_of_weights(size_t bytes, size_t wanted, const DeviceInfo& device) {
  constexpr size_t kLeastBytes = 256 << 10, kEnoughCopies = 128, kEnoughBytes = 96 << 20;
  if (bytes < kLeastBytes) return 1;
  return device.kind == DeviceKind::kCpu && wanted > kEnoughCopies ? std::min(wanted, 1 + kEnoughBytes / bytes)
                                                                   : wanted;
}

// The copies of an op in a device's memory. They share the operands that are not cold.
class Rotation {
 public:
  Rotation(const Op& shapes, Layout layout, Cold cold, const Device& device, Stream& stream)
      : seeded_(shapes, layout, kDistinctElements) {
    const std::vector<Slot> slots = list_slots(cold);
    size_t cold_bytes = 0;
    for (const Slot& slot : slots) cold_bytes += slot.is_cold ? slot.bytes : 0;
    const size_t wanted_bytes = std::min<size_t>(2 * device.info().cache_bytes, kMostColdBytes);
    const size_t wanted = cold_bytes > 0 ? 1 + wanted_bytes / cold_bytes : 1;
    if (cold == Cold::kEverything && wanted > kMostCopies) return;
    copies_.assign(cold == Cold::kWeights ? copies_of_weights(cold_bytes, wanted, device.info()) : wanted,
                   seeded_.op());

    for (size_t i = 0; i < slots.size(); ++i) {
      const Slot& slot = slots[i];
      const size_t count = slot.is_cold ? copies_.size() : 1;
      std::byte* const memory = buffers_.emplace_back(device.allocate(count * slot.bytes)).get();
      for (size_t copy = 0; copy < count; ++copy)
        slot.input ? upload(*slot.input, memory + copy * slot.bytes, stream)
                   : stream.fill(memory + copy * slot.bytes, std::byte{0}, slot.bytes);
      for (size_t copy = 0; copy < copies_.size(); ++copy)
        operands(copies_[copy])[i]->data = memory + copy % count * slot.bytes + (slot.input ? slot.input->offset : 0);
    }
    stream.synchronize();
  }

  int size() const { return static_cast<int>(copies_.size()); }
  Op for_preparing() const { return with_only_weights_bound(copies_.front(), seeded_); }
  const Op& next() { return copies_[taken_++ % copies_.size()]; }

 private:
  struct Slot {
    const SeededOp::Input* input;
    size_t bytes;
    bool is_cold;
  };

  // Biases and other vectors stay where they are, since a library may have been told their address.
  std::vector<Slot> list_slots(Cold cold) const {
    std::vector<Slot> slots;
    const std::vector<Operand> read = inputs(seeded_.op());
    for (size_t i = 0; i < read.size(); ++i) {
      const SeededOp::Input& input = seeded_.inputs()[i];
      const bool is_cache = read[i].data == updated_input(seeded_.op()).data;
      const bool is_cold =
          input.is_weight || is_cache ? cold != Cold::kNothing && read[i].rows > 1 : cold == Cold::kEverything;
      slots.push_back({&input, round_up(input.bytes, kBufferAlignment), is_cold});
    }
    for (const Operand& output : outputs(seeded_.op()))
      slots.push_back(
          {nullptr, round_up(output_bytes(seeded_.op(), output), kBufferAlignment), cold == Cold::kEverything});
    return slots;
  }

  SeededOp seeded_;
  std::vector<Buffer> buffers_;
  std::vector<Op> copies_;
  size_t taken_ = 0;
};

// One kernel, ready to take turns.
class TimedKernel {
 public:
  TimedKernel(const Kernel& kernel, Rotation& rotation, const Device& device, Stream& stream, std::byte* workspace,
              KernelOptions options)
      : kernel_(kernel),
        rotation_(rotation),
        stream_(stream),
        prepared_(kernel.prepare(rotation.for_preparing(), device.info())),
        context_{.device = device.info(),
                 .stream = stream.handle(),
                 .workspace = workspace,
                 .prepared = prepared_.get(),
                 .options = options},
        bounds_(stream.make_timeline(2)) {
    time_turn();  // It loads the code.
    fill_a_turn();
    if (device.info().kind == DeviceKind::kCpu) return;
    if (launch_us_ > kLongLaunchUs) fill_a_turn();  // Or the host was interrupted.
    if (launch_us_ > kLongLaunchUs) return;
    capture();
    fill_a_turn();  // The first guess had the host's time in it.
    capture();
  }

  double likely_turn_us() const { return (replay_ ? 2 : 1) * launches_ * launch_us_; }

  void take_turn() { samples_.push_back(time_turn() / launches_); }

  double median_us() {
    std::ranges::sort(samples_);
    return samples_[samples_.size() / 2];
  }

 private:
  void launch() {
    for (int i = 0; i < launches_; ++i) kernel_.launch(rotation_.next(), context_);
  }

  void fill_a_turn() {
    launch_us_ = time_turn() / launches_;
    launches_ = static_cast<int>(std::clamp<double>(kTurnUs / launch_us_, 1, kMostLaunchesToFillATurn));
  }

  void capture() {
    launches_ = round_up(launches_, rotation_.size());  // A graph's addresses are fixed, so it must take in every copy.
    replay_ = stream_.capture([&] { launch(); });
  }

  // What comes before the first mark pushes another kernel's data out of cache, and keeps a GPU busy while the host
  // queues the rest.
  double time_turn() {
    const PluginCall call(kernel_);
    if (replay_) {
      replay_->launch();
    } else if (launches_ > 1 && rotation_.size() == 1) {
      kernel_.launch(rotation_.next(), context_);
    }
    bounds_->mark(0);
    replay_ ? replay_->launch() : launch();
    bounds_->mark(1);
    stream_.synchronize();
    return bounds_->elapsed_us(0, 1);
  }

  const Kernel& kernel_;
  Rotation& rotation_;
  Stream& stream_;
  std::shared_ptr<const Prepared> prepared_;
  LaunchContext context_;
  std::unique_ptr<Timeline> bounds_;
  std::unique_ptr<Replay> replay_;
  int launches_ = 1;
  double launch_us_ = 0;
  std::vector<double> samples_;
};

// A kernel that takes several times as long as the best sits out the later rounds.
void take_turns(std::map<size_t, TimedKernel>& timed_kernels, const TimeLimits& limits, int64_t begin_ns) {
  constexpr double kHopeless = 3;
  const int64_t first_round_ns = limits.clock();
  const auto has_time_for = [&](int round) {
    const double left_us = limits.whole_us - Span{begin_ns, limits.clock()}.us();
    if (round < kLeastRounds) return round == 0 || left_us > -kMostOverrunUs;
    return round < kMostRounds && left_us > 0 && Span{first_round_ns, limits.clock()}.us() < limits.rounds_us;
  };
  double best_us = INFINITY;
  for (int round = 0; has_time_for(round); ++round) {
    for (auto& [index, timed] : timed_kernels)
      if (round < 2 || timed.median_us() < kHopeless * best_us) timed.take_turn();
    best_us = INFINITY;
    for (auto& [index, timed] : timed_kernels) best_us = std::min(best_us, timed.median_us());
  }
}

void check_survives(Stream& stream, size_t failed_kernel) {
  try {
    stream.synchronize();
  } catch (const Error& error) {
    throw KernelCrash(error.what(), failed_kernel);
  }
}

}  // namespace

std::vector<std::optional<double>> time_kernels(const Op& shapes, std::span<const Kernel> kernels, const Device& device,
                                                Cold cold, KernelOptions options, const TimeLimits& limits) {
  const int64_t begin_ns = limits.clock();
  device.make_current();
  size_t workspace_bytes = kBufferAlignment;
  for (const Kernel& kernel : kernels)
    workspace_bytes = std::max(workspace_bytes, kernel.workspace_bytes(shapes, device.info()));
  const Buffer workspace = device.allocate(workspace_bytes);
  const std::unique_ptr<Stream> stream = device.make_stream();

  std::map<Layout, Rotation> rotations;
  std::map<size_t, TimedKernel> timed_kernels;
  std::vector<std::optional<double>> times;
  double promised_us = 0;  // For the rounds of those so far.
  for (size_t i = 0; i < kernels.size(); ++i) {
    if (i >= 2 && Span{begin_ns, limits.clock()}.us() + promised_us > limits.whole_us) break;
    times.emplace_back();
    const Layout layout = kernels[i].weight_layout;
    Rotation& rotation = rotations.try_emplace(layout, shapes, layout, cold, device, *stream).first->second;
    if (rotation.size() == 0) continue;
    try {
      const auto added = timed_kernels.try_emplace(i, kernels[i], rotation, device, *stream, workspace.get(), options);
      promised_us += kLeastRounds * added.first->second.likely_turn_us();
    } catch (const Error&) {
      check_survives(*stream, i);
    }
  }
  take_turns(timed_kernels, limits, begin_ns);

  for (auto& [index, timed] : timed_kernels) times[index] = timed.median_us();
  return times;
}

}  // namespace floorline
