#include "kernels/workbench/trial.h"

#include <algorithm>

namespace floorline {
namespace {

constexpr size_t kGuardBytes = 16 * kBufferAlignment;

// Not kPoison, which is what a stray copy of padding would bring.
constexpr std::byte kGuard{0xA5};

size_t row_bytes(const Operand& operand) { return operand.stride * size_of(operand.dtype); }

void poison_padding(std::vector<std::byte>& rows, const Operand& operand) {
  for (size_t i = 0; i < rows.size(); ++i)
    if (i % row_bytes(operand) >= operand.width * size_of(operand.dtype)) rows[i] = kPoison;
}

}  // namespace

Trial::Trial(const SeededOp& seeded, const Kernel& kernel, const Device& device)
    : seeded_(seeded), kernel_(kernel), device_(device), op_(seeded.op()), stream_(device.make_stream()) {
  const std::vector<Operand*> slots = inputs(op_);
  for (size_t i = 0; i < slots.size(); ++i) {
    inputs_.push_back(device.allocate(seeded.inputs()[i].bytes));
    slots[i]->data = inputs_[i].get() + seeded.inputs()[i].offset;
  }
  for (Operand* output : outputs(op_)) output->data = allocate_guarded(output_bytes(op_, *output));
  workspace_ = allocate_guarded(kernel.workspace_bytes(op_, device.info()));

  device.make_current();
  for (size_t i = 0; i < slots.size(); ++i) upload(seeded.inputs()[i], inputs_[i].get(), *stream_);
  for (const Guarded& area : written_) {
    stream_->fill(area.memory.get(), kGuard, kGuardBytes);
    stream_->fill(area.data(), kPoison, area.bytes);
    stream_->fill(area.data() + area.bytes, kGuard, kGuardBytes);
  }
  stream_->synchronize();
}

void Trial::run(bool overlaps) {
  const auto prepared = kernel_.prepare(with_only_weights_bound(op_, seeded_), device_.info());
  kernel_.launch(op_, {.device = device_.info(),
                       .stream = stream_->handle(),
                       .workspace = workspace_,
                       .prepared = prepared.get(),
                       .overlaps = overlaps});
  stream_->synchronize();
}

bool Trial::guards_intact() {
  const std::vector<std::byte> intact(kGuardBytes, kGuard);
  return std::ranges::all_of(written_, [&](const Guarded& area) {
    return download(area.memory.get(), kGuardBytes) == intact &&
           download(area.data() + area.bytes, kGuardBytes) == intact;
  });
}

bool Trial::inputs_intact() {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].get() == updated_input(op_).data) continue;
    const std::vector<std::byte>& block = seeded_.inputs()[i].block;
    std::vector<std::byte> found = download(inputs_[i].get(), block.size());
    if (const auto* gradient = std::get_if<LinearInputGradient>(&op_);
        gradient && gradient->dy.data == inputs_[i].get())
      poison_padding(found, gradient->dy);
    if (found != block) return false;
  }
  return true;
}

std::byte* Trial::Guarded::data() const { return memory.get() + kGuardBytes; }

std::byte* Trial::allocate_guarded(size_t bytes) {
  written_.push_back({.memory = device_.allocate(kGuardBytes + bytes + kGuardBytes), .bytes = bytes});
  return written_.back().data();
}

std::vector<float> Trial::read(const Operand& operand, int first, int count) {
  const size_t bytes = row_bytes(operand);
  const std::vector<std::byte> stored = download(static_cast<std::byte*>(operand.data) + first * bytes, count * bytes);
  std::vector<float> values(int64_t{count} * operand.width);
  for (int64_t row = 0; row < count; ++row)
    convert_to_float(operand.dtype, &stored[row * bytes], &values[row * operand.width], operand.width);
  return values;
}

std::vector<std::byte> Trial::download(const std::byte* from, size_t bytes) {
  std::vector<std::byte> copy(bytes);
  stream_->download(copy.data(), from, bytes);
  stream_->synchronize();
  return copy;
}

}  // namespace floorline
