#include "kernels/workbench/harness.h"

#include <algorithm>
#include <cstring>

#include "kernels/contract/check_hints.h"
#include "kernels/workbench/plugin_call.h"

namespace floorline {
namespace {

constexpr size_t kGuardBytes = 16 * kBufferAlignment;
constexpr size_t kPieceBytes = 4 << 20;

// Not kPoison, which is what a stray copy of padding would bring.
constexpr std::byte kGuard{0xA5};
constexpr std::byte kSpoilt{0x5A};  // Repeated, it is a number in every type, and far larger than any answer.

size_t row_bytes(const Operand& operand) { return operand.stride * size_of(operand.dtype); }

void poison_padding(std::span<std::byte> rows, const Operand& operand) {
  for (size_t i = 0; i < rows.size(); ++i)
    if (i % row_bytes(operand) >= operand.width * size_of(operand.dtype)) rows[i] = kPoison;
}

}  // namespace

Harness::Harness(const SeededOp& seeded, const Kernel& kernel, const Device& device)
    : seeded_(&seeded),
      kernel_(kernel),
      device_(device),
      is_exact_(kernel.origin == Origin::kPlugin && device.info().emulated),
      guard_bytes_(is_exact_ ? 0 : kGuardBytes),
      op_(seeded.op()),
      stream_(device.make_stream()) {
  const std::vector<Operand*> slots = inputs(op_);
  for (size_t i = 0; i < slots.size(); ++i) {
    inputs_.push_back(device.allocate(input_bytes(i)));
    slots[i]->data = inputs_[i].get() + seeded.inputs()[i].offset;
  }
  for (Operand* output : outputs(op_))
    output->data = written_.emplace_back(allocate_guarded(output_bytes(op_, *output))).data;
  written_.push_back(allocate_guarded(kernel.workspace_bytes(op_, device.info())));

  device.make_current();
  for (const Guarded& area : written_) {
    stream_->fill(area.memory.get(), kGuard, guard_bytes_);
    stream_->fill(area.data + area.bytes, kGuard, guard_bytes_);
  }
  poison_outputs();
  load(seeded);
}

void Harness::run(KernelOptions options) {
  const Guarded& workspace = written_.back();
  stream_->fill(workspace.data, kPoison, workspace.bytes);
  stream_->synchronize();  // An overlapping launch might start before it.

  const PluginCall call(kernel_);
  const auto prepared = kernel_.prepare(with_only_weights_bound(op_, *seeded_), device_.info());
  kernel_.launch(op_, {.device = device_.info(),
                       .stream = stream_->handle(),
                       .workspace = workspace.data,
                       .prepared = prepared.get(),
                       .options = options});
  stream_->synchronize();
}

void Harness::load(const SeededOp& seeded) {
  seeded_ = &seeded;
  for (size_t i = 0; i < inputs_.size(); ++i) upload(seeded.inputs()[i], inputs_[i].get(), *stream_, input_bytes(i));
  stream_->synchronize();
}

void Harness::poison_outputs() {
  for (size_t i = 0; i + 1 < written_.size(); ++i) stream_->fill(written_[i].data, kPoison, written_[i].bytes);
}

void Harness::spoil_outputs() {
  for (size_t i = 0; i + 1 < written_.size(); ++i) stream_->fill(written_[i].data, kSpoilt, written_[i].bytes);
}

void Harness::spoil_one_element() {
  const Operand y = outputs(op()).front();
  const size_t bytes = size_of(y.dtype);
  stream_->fill(written_.front().data + y.offset(y.rows / 2, y.width / 2) * bytes, kSpoilt, bytes);
}

bool Harness::outputs_are_spoilt() {
  return std::all_of(written_.begin(), written_.end() - 1, [&](const Guarded& area) {
    return download(area.data, area.bytes) == std::vector(area.bytes, kSpoilt);
  });
}

bool Harness::guards_intact() {
  const std::vector<std::byte> intact(guard_bytes_, kGuard);
  return std::ranges::all_of(written_, [&](const Guarded& area) {
    return download(area.memory.get(), guard_bytes_) == intact &&
           download(area.data + area.bytes, guard_bytes_) == intact;
  });
}

bool Harness::inputs_intact() {
  const Operand cleared = check_hints(op_).may_clear_padding_of;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].get() == updated_input(op_).data) continue;
    const std::vector<std::byte>& block = seeded_->inputs()[i].block;
    bool is_intact = true;
    const auto compare = [&](size_t offset, std::span<std::byte> found) {
      if (cleared.data == inputs_[i].get()) poison_padding(found, cleared);
      is_intact &= std::memcmp(found.data(), &block[offset], found.size()) == 0;
    };
    download_in_pieces(inputs_[i].get(), std::min(block.size(), input_bytes(i)), row_bytes(inputs(op())[i]), compare);
    if (!is_intact) return false;
  }
  return true;
}

// floorline's own kernels may read the rows that pad a weight.
size_t Harness::input_bytes(size_t index) const {
  const Operand input = inputs(op())[index];
  return is_exact_ ? input.rows * row_bytes(input) : seeded_->inputs()[index].bytes;
}

Harness::Guarded Harness::allocate_guarded(size_t bytes) const {
  Buffer memory = device_.allocate(std::max<size_t>(guard_bytes_ + bytes + guard_bytes_, 1));
  std::byte* const data = memory.get() + guard_bytes_;
  return {std::move(memory), data, bytes};
}

std::vector<float> Harness::read(const Operand& operand, int first, int count) {
  const size_t bytes = row_bytes(operand);
  const std::vector<std::byte> stored = download(static_cast<std::byte*>(operand.data) + first * bytes, count * bytes);
  std::vector<float> values(int64_t{count} * operand.width);
  for (int64_t row = 0; row < count; ++row)
    convert_to_float(operand.dtype, &stored[row * bytes], &values[row * operand.width], operand.width);
  return values;
}

void Harness::for_each_row(const Operand& operand, const std::function<void(int, std::span<const std::byte>)>& show) {
  const size_t bytes = row_bytes(operand);
  const auto show_rows = [&](size_t offset, std::span<std::byte> piece) {
    for (size_t at = 0; at < piece.size(); at += bytes)
      show(static_cast<int>((offset + at) / bytes), piece.subspan(at, operand.width * size_of(operand.dtype)));
  };
  download_in_pieces(static_cast<const std::byte*>(operand.data), operand.rows * bytes, bytes, show_rows);
}

void Harness::download_in_pieces(const std::byte* from, size_t bytes, size_t bytes_in_row,
                                 const std::function<void(size_t, std::span<std::byte>)>& use) {
  if (bytes == 0) return;
  std::vector<std::byte> memory(std::min(bytes, std::max<size_t>(kPieceBytes / bytes_in_row, 1) * bytes_in_row));
  for (size_t offset = 0; offset < bytes; offset += memory.size()) {
    const std::span piece(memory.data(), std::min(memory.size(), bytes - offset));
    stream_->download(piece.data(), from + offset, piece.size());
    stream_->synchronize();
    use(offset, piece);
  }
}

std::vector<std::byte> Harness::download(const std::byte* from, size_t bytes) {
  std::vector<std::byte> copy(bytes);
  stream_->download(copy.data(), from, bytes);
  stream_->synchronize();
  return copy;
}

}  // namespace floorline
