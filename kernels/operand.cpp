#include "kernels/operand.h"

namespace floorline {

float value_at(const Operand& operand, int64_t row, int64_t column) {
  const auto* bytes = static_cast<const std::byte*>(operand.data);
  float value = 0;
  convert_to_float(operand.dtype, bytes + operand.offset(row, column) * size_of(operand.dtype), &value, 1);
  return value;
}

std::vector<double> values_of(const Operand& operand) {
  std::vector<double> values;
  values.reserve(int64_t{operand.rows} * operand.width);
  std::vector<float> of_row(operand.width);
  for (int row = 0; row < operand.rows; ++row) {
    if (operand.layout == Layout::kRows) {
      const auto* first = static_cast<const std::byte*>(operand.data) + operand.offset(row, 0) * size_of(operand.dtype);
      convert_to_float(operand.dtype, first, of_row.data(), of_row.size());
    } else {
      for (int column = 0; column < operand.width; ++column) of_row[column] = value_at(operand, row, column);
    }
    values.insert(values.end(), of_row.begin(), of_row.end());
  }
  return values;
}

}  // namespace floorline
