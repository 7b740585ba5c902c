#include "kernels/workbench/timing.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/clock.h"
#include "kernels/workbench/seeded_op.h"
#include "weights/error.h"

namespace floorline {
namespace {

constexpr int64_t kDistinctElements = 1 << 16;
constexpr size_t kMostColdBytes = 512 << 20;
constexpr int kMostCopies = 4096;
constexpr int kMostWeightCopies = 128;  // Weights that need more are small enough to stay in cache in a model too.

constexpr double kTurnUs = 300;  // Long beside the clock's error, and the launch of a graph.
constexpr int kMostLaunchesToFillATurn = 128;
constexpr int kLeastRounds = 3;
constexpr int kMostRounds = 25;
constexpr double kBudgetUs = 200e3;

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
    copies_.assign(cold == Cold::kWeights && wanted > kMostWeightCopies ? 1 : wanted, seeded_.op());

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
class Contender {
 public:
  Contender(const Kernel& kernel, Rotation& rotation, const Device& device, Stream& stream, std::byte* workspace,
            bool overlaps)
      : kernel_(kernel),
        rotation_(rotation),
        stream_(stream),
        prepared_(kernel.prepare(rotation.for_preparing(), device.info())),
        context_{.device = device.info(),
                 .stream = stream.handle(),
                 .workspace = workspace,
                 .prepared = prepared_.get(),
                 .overlaps = overlaps},
        bounds_(stream.make_timeline(2)) {
    time_turn();  // It loads the code.
    fill_a_turn();
    if (device.info().kind == DeviceKind::kCpu) return;
    capture();
    fill_a_turn();  // The first guess had the host's time in it.
    capture();
  }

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
    launches_ = static_cast<int>(std::clamp<double>(launches_ * kTurnUs / time_turn(), 1, kMostLaunchesToFillATurn));
  }

  void capture() {
    launches_ = round_up(launches_, rotation_.size());  // A graph's addresses are fixed, so it must take in every copy.
    replay_ = stream_.capture([&] { launch(); });
  }

  // What comes before the first mark pushes another kernel's data out of cache, and keeps a GPU busy while the host
  // queues the rest.
  double time_turn() {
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
  std::vector<double> samples_;
};

// A kernel that takes several times as long as the best sits out the later rounds.
void take_turns(std::map<size_t, Contender>& contenders) {
  constexpr double kHopeless = 3;
  const int64_t begin_ns = now_ns();
  double best_us = INFINITY;
  for (int round = 0; round < kMostRounds && (round < kLeastRounds || Span{begin_ns, now_ns()}.us() < kBudgetUs);
       ++round) {
    for (auto& [index, contender] : contenders)
      if (round < 2 || contender.median_us() < kHopeless * best_us) contender.take_turn();
    best_us = INFINITY;
    for (auto& [index, contender] : contenders) best_us = std::min(best_us, contender.median_us());
  }
}

}  // namespace

std::vector<std::optional<double>> time_kernels(const Op& shapes, std::span<const Kernel> kernels, const Device& device,
                                                Cold cold, bool overlaps) {
  device.make_current();
  size_t workspace_bytes = kBufferAlignment;
  for (const Kernel& kernel : kernels)
    workspace_bytes = std::max(workspace_bytes, kernel.workspace_bytes(shapes, device.info()));
  const Buffer workspace = device.allocate(workspace_bytes);
  const std::unique_ptr<Stream> stream = device.make_stream();

  std::map<Layout, Rotation> rotations;
  std::map<size_t, Contender> contenders;
  for (size_t i = 0; i < kernels.size(); ++i) {
    const Layout layout = kernels[i].weight_layout;
    Rotation& rotation = rotations.try_emplace(layout, shapes, layout, cold, device, *stream).first->second;
    try {
      if (rotation.size() > 0)
        contenders.try_emplace(i, kernels[i], rotation, device, *stream, workspace.get(), overlaps);
    } catch (const Error&) {
      stream->synchronize();  // Throws if it has spoilt the device for the others.
    }
  }
  take_turns(contenders);

  std::vector<std::optional<double>> times(kernels.size());
  for (auto& [index, contender] : contenders) times[index] = contender.median_us();
  return times;
}

}  // namespace floorline
