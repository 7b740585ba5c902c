#include "kernels/conv/packed_filters.h"

#include <cstring>

namespace floorline::cpu {
namespace {

constexpr double kG[4][3] = {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};

}  // namespace

PackedFilters::PackedFilters(DType dtype, int rows, int width)
    : panels(matrix(dtype, round_up(rows, kRowMultiple), width)),
      memory(open_cpu(1, Bf16Unit::kOff)->allocate(panels.aligned_bytes())) {
  panels.layout = Layout::kPanels;
  panels.data = std::memset(memory.get(), 0, panels.aligned_bytes());
}

PackedFilters::PackedFilters(DType dtype, const Operand& weight) : PackedFilters(dtype, weight.rows, weight.width) {
  for (int filter = 0; filter < weight.rows; ++filter) {
    for (int tap = 0; tap < weight.width; ++tap) {
      const float value = value_at(weight, filter, tap);
      convert_from_float(dtype, &value, memory.get() + panels.offset(filter, tap) * size_of(dtype), 1);
    }
  }
}

WinogradFilters::WinogradFilters(const Conv& op)
    : PackedFilters(DType::kF32, kWinogradPoints * op.filters, op.input.channels), outside(op.input.channels) {
  const Image window{op.input.channels, 3, 3};
  for (int filter = 0; filter < op.filters; ++filter) {
    for (int channel = 0; channel < window.channels; ++channel) {
      double g[9];
      for (int tap = 0; tap < 9; ++tap) g[tap] = value_at(op.weight, filter, window.offset(channel, tap / 3, tap % 3));
      for (int point = 0; point < kWinogradPoints; ++point) {
        double sum = 0;
        for (int tap = 0; tap < 9; ++tap) sum += kG[point / 4][tap / 3] * g[tap] * kG[point % 4][tap % 3];
        panels.row<float>(0)[panels.offset(point * op.filters + filter, channel)] = sum;
      }
    }
  }
}

}  // namespace floorline::cpu
