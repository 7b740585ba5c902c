#include "kernels/workbench/seeded_op.h"

#include <algorithm>

#include "kernels/contract/check_hints.h"
#include "kernels/contract/seeding.h"

namespace floorline {
namespace {

// Small seeds would all start with nearly the same number.
Random random_for(uint32_t draw) { return Random(1 + draw * 0x9E3779B1U); }

// An odd count, so that no tile size is a multiple of it.
int distinct_rows(const Operand& operand, int64_t block_elements) {
  if (operand.dtype == DType::kI32) return operand.rows;
  return std::min<int64_t>(operand.rows, std::max<int64_t>(block_elements / operand.stride, 2) | 1);
}

void set_row(const Operand& operand, int row, const std::vector<double>& values) {
  if (operand.dtype == DType::kI32 || operand.layout != Layout::kRows) {
    for (int column = 0; column < operand.width; ++column) set_value(operand, row, column, values[column]);
    return;
  }
  const std::vector<float> reals(values.begin(), values.end());
  auto* const first = static_cast<std::byte*>(operand.data) + operand.offset(row, 0) * size_of(operand.dtype);
  convert_from_float(operand.dtype, reals.data(), first, reals.size());
}

SeededOp::Input make_input(Operand& operand, const Fill& fill, int64_t block_elements, Random& random) {
  const size_t row_bytes = operand.stride * size_of(operand.dtype);
  const int period = distinct_rows(operand, block_elements);
  const bool pads_rows = fill.kind == Fill::Kind::kTable || fill.kind == Fill::Kind::kMatrix || fill.has_spare_rows;
  const int padded_rows = pads_rows ? round_up(operand.rows, kRowMultiple) : operand.rows;
  const bool repeats = period < operand.rows && operand.layout == Layout::kRows;

  SeededOp::Input input{.is_weight = fill.kind != Fill::Kind::kActivation,
                        .period = period,
                        .offset = fill.first_column * size_of(operand.dtype),
                        .value_bytes = (repeats ? operand.rows : padded_rows) * row_bytes,
                        .bytes = padded_rows * row_bytes};
  input.block.assign(repeats ? period * row_bytes : input.bytes, input.is_weight ? std::byte{0} : kPoison);
  operand.data = input.block.data() + input.offset;

  std::vector<double> values(operand.width);
  for (int row = 0; row < period; ++row) {
    for (int column = 0; column < operand.width; ++column)
      values[column] =
          fill.values.empty() ? random.between(fill.low, fill.high) : fill.values[row * operand.width + column];
    if (fill.fits_bf16) std::ranges::transform(values, values.begin(), nearest_bf16);
    for (int copy = row; copy < (repeats ? period : operand.rows); copy += period) set_row(operand, copy, values);
  }
  return input;
}

// An element that is in no obvious sample, and among the first rows, which a check may repeat.
void nudge(const Operand& operand, const Fill& fill) {
  const int row = std::min(2 * operand.rows / 3, 11), column = 2 * operand.width / 3;
  const bool is_high = value_at(operand, row, column) > (fill.low + fill.high) / 2;
  const double value = is_high ? fill.low : fill.high;
  set_value(operand, row, column, fill.fits_bf16 ? nearest_bf16(value) : value);
}

}  // namespace

SeededOp::SeededOp(const Op& shapes, Layout weight_layout, int64_t block_elements, Draw draw) : op_(shapes) {
  Random random = random_for(2 * draw.activations), for_weights = random_for(2 * draw.weights + 1);
  Fills fills;
  for_each_part(op_, [&](auto& part) {
    part.outputs().front()->data = nullptr;
    const Fills of_part = part.seeded_inputs(random);
    fills.insert(of_part.begin(), of_part.end());
  });
  for (Operand* operand : floorline::inputs(op_)) {
    const Fill& fill = fills[operand];
    if (fill.kind == Fill::Kind::kMatrix) operand->layout = weight_layout;
    const bool is_drawn_apart = draw != Draw{} && fill.kind != Fill::Kind::kActivation;
    inputs_.push_back(make_input(*operand, fill, block_elements, is_drawn_apart ? for_weights : random));
    if (draw.is_nudged && operand->dtype != DType::kI32) nudge(*operand, fill);
  }
}

size_t output_bytes(const Op& op, const Operand& output) {
  const int rows = check_hints(op).output_has_spare_rows ? round_up(output.rows, kRowMultiple) : output.rows;
  return size_of(output.dtype) * rows * output.stride;
}

void upload(const SeededOp::Input& input, std::byte* to, Stream& stream, size_t most_bytes) {
  const size_t bytes = std::min(input.bytes, most_bytes), value_bytes = std::min(input.value_bytes, bytes);
  for (size_t done = 0; done < value_bytes; done += input.block.size())
    stream.upload(to + done, input.block.data(), std::min(input.block.size(), value_bytes - done));
  if (bytes > value_bytes) stream.fill(to + value_bytes, std::byte{0}, bytes - value_bytes);
}

Op with_only_weights_bound(Op bound, const SeededOp& seeded) {
  const std::vector<Operand*> all = operands(bound);
  for (size_t i = 0; i < all.size(); ++i)
    if (i >= seeded.inputs().size() || !seeded.inputs()[i].is_weight) all[i]->data = nullptr;
  return bound;
}

void set_value(const Operand& operand, int64_t row, int64_t column, double value) {
  const int64_t offset = operand.offset(row, column);
  if (operand.dtype == DType::kI32) {
    static_cast<int32_t*>(operand.data)[offset] = static_cast<int32_t>(value);
  } else {
    const auto real = static_cast<float>(value);
    convert_from_float(operand.dtype, &real, static_cast<std::byte*>(operand.data) + offset * size_of(operand.dtype),
                       1);
  }
}

}  // namespace floorline
