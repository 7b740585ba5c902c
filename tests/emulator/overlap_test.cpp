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
namespace {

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
void hide_unless_settled(const Op& op, const Operand& operand, EarlierKernel& earlier) {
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

TEST_F(Overlap, NoKernelTouchesAnActivationBeforeItsWait) {
  for (const Op& op : {op_at("activation", "3x40+gelu+bias"),
                       op_at("attention", "2x19x2x64+masked"),
                       op_at("attention", "2x37x1x64+masked"),
                       op_at("cache_write", "2x9x2x64"),
                       op_at("embedding", "5x40x30+norm"),
                       op_at("gather", "5x40"),
                       op_at("linear", "1x72x40"),
                       op_at("cached_attention", "2x9x2x64"),
                       op_at("cached_attention", "2x9x2x64+cross"),
                       op_at("cached_attention", "1x70x2x16+kv1+rotary+norm+window66"),
                       op_at("cached_attention", "2x9x2x8+kv1+cross"),
                       op_at("rotary", "3x2x16+norm"),
                       op_at("rotary_angles", "3x6"),
                       op_at("choose", "2x40"),
                       op_at("choose", "2x40+sample"),
                       op_at("conv_block", "2x6x6"),
                       op_at("layer_norm", "5x40+residual"),
                       op_at("linear", "3x72x40+gelu+residual"),
                       op_at("linear", "9x1600x8"),
                       op_at("linear", "65x136x8+residual"),
                       op_at("linear_norm", "5x264x16+add+residual"),
                       op_at("linear_softmax", "9x16x10"),
                       op_at("norm_linear", "3x72x40+add+residual"),
                       op_at("activation_gradient", "3x40+gelu"),
                       op_at("attention_gradient", "2x19x2x64+masked"),
                       op_at("batch_norm_gradient", "3x8x5x4"),
                       op_at("bias_gradient", "5x1x40"),
                       op_at("conv_weight_gradient", "2x3x6x6x4x3"),
                       op_at("layer_norm_gradient", "5x40+residual+add"),
                       op_at("scatter_add", "9x40x5+add")})
    for (const Kernel& kernel : candidates_in(kernels_for(op, DeviceKind::kCuda), op, device->info()))
      EXPECT_EQ(fault_of(op, kernel), std::nullopt) << name_of(op) << "=" << kernel.label();
}

TEST_F(Overlap, OurProductsFetchWeightsBeforeTheirWait) {
  for (const Op& op : {op_at("linear", "3x72x40+no_bias"), op_at("linear", "65x72x40+no_bias")})
    for (const Kernel& kernel : candidates_in(kernels_for(op, DeviceKind::kCuda), op, device->info()))
      EXPECT_EQ(fault_of(op, kernel, true).has_value(), kernel.name != "cublaslt" && kernel.name != "tiled")
          << kernel.label();
}

}  // namespace
}  // namespace floorline::test
