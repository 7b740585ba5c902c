#pragma once

// A kernel that may start early must leave every activation alone until it has waited. Here they hold NaN until then,
// and what it writes to them before that is lost. Whether the overlap is right on a GPU, only a GPU can show.

#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>

#include "kernels/workbench/reference_check.h"
#include "kernels/workbench/shape_text.h"
#include "tests/emulator/machine.h"
#include "tests/support/devices.h"

namespace floorline::test {

// Exchanges the rows of some operands with poison, and back.
class EarlierKernel {
 public:
  void hide(const Operand& operand) {
    for (int row = 0; row < operand.rows; ++row)
      rows_.emplace_back(static_cast<std::byte*>(operand.data) + size_of(operand.dtype) * row * operand.stride,
                         std::vector<std::byte>(size_of(operand.dtype) * operand.width));
  }

  void operator()(bool is_running) {
    for (auto& [row, saved] : rows_) {
      if (is_running) {
        std::memcpy(saved.data(), row, saved.size());
        std::memset(row, static_cast<int>(kPoison), saved.size());
      } else {
        std::memcpy(row, saved.data(), saved.size());
      }
    }
  }

 private:
  std::vector<std::pair<std::byte*, std::vector<std::byte>>> rows_;
};

// The kernel just ahead never writes the sequences' bounds, which the host uploads, nor an earlier decoding step's
// state.
inline void hide_unless_settled(const Op& op, const Operand& operand, EarlierKernel& earlier) {
  std::vector<Operand> settled;
  if (const Attention* attention = attention_in(op)) settled = {attention->starts, attention->key_starts};
  if (const auto* cached = std::get_if<CachedAttention>(&op); cached && cached->k)
    settled = {cached->positions, cached->owners, cached->cache};
  if (std::ranges::none_of(settled, [&](const Operand& one) { return one.data == operand.data; }))
    earlier.hide(operand);
}

class Overlap : public CudaTest {
 protected:
  Overlap() { emulator::machine().fit_gpu("h100"); }
  ~Overlap() override { emulator::machine() = original_; }

  std::optional<std::string> fault_of(const Op& shapes, const Kernel& kernel, bool hides_weights = false) {
    Op prepared_for;  // Only its weights have data.
    Kernel overlapped = kernel;
    overlapped.prepare = [&](const Op& op, const DeviceInfo& info) { return kernel.prepare(prepared_for = op, info); };
    overlapped.launch = [&](Op op, const LaunchContext& context) {
      EarlierKernel earlier;
      for (size_t i = 0; i < operands(op).size(); ++i)
        if (hides_weights || !operands(prepared_for)[i]->data) hide_unless_settled(op, *operands(op)[i], earlier);
      if (const int bytes = kernel.workspace_bytes(op, context.device); bytes > 0 && kernel.origin != Origin::kLibrary)
        earlier.hide({.rows = 1, .width = bytes / 4, .data = context.workspace});
      emulator::machine().earlier_grid = earlier;
      kernel.launch(op, context);
    };
    return ReferenceCheck(shapes).run(overlapped, *device, {.overlaps = true}).fault;
  }

  static Op op_at(const char* name, const char* shape) {
    return parse_shape(op_named(name).value(), shape, Precision::kFp16, DeviceKind::kCuda);
  }

 private:
  emulator::Machine original_ = emulator::machine();
};

}  // namespace floorline::test
