#pragma once

#include <cstdint>
#include <functional>

#include "kernels/contract/declarations.h"

namespace floorline {

// Attention's work goes by the sequences' true lengths, which are data. So it describes itself to a PairCounter, which
// says how many pairs of a query and a key one head has.
struct QueriesAndKeys {
  Operand queries;
  bool is_cross = false;
  int most_keys = 0;                        // For any one query.
  std::function<double()> count_from_data;  // Only if the op's inputs are in host memory.
};

// What an op reads or writes of one operand, without padding.
struct OperandBytes {
  int id = -1;
  int64_t bytes = 0;
};

inline int64_t bytes_of(const Operand& operand) {
  return int64_t{operand.rows} * operand.width * static_cast<int64_t>(size_of(operand.dtype));
}

// Every row of every operand. An op that touches only part of a table or a cache passes a copy with fewer rows.
template <typename Typed>
Bytes whole_operands(Typed op) {
  Bytes all;
  const auto add = [&](const auto& operands) {
    for (const Operand* operand : operands)
      if (*operand) all.push_back({operand->id, bytes_of(*operand)});
  };
  add(op.inputs());
  add(op.outputs());
  return all;
}

// Of a GEMM with this result, whose every element sums `depth` products.
inline int64_t gemm_flops(const Operand& result, int depth) { return int64_t{2} * result.rows * result.width * depth; }

}  // namespace floorline
