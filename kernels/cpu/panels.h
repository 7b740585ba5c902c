#pragma once

// Lays matrices out as the CPU's linear kernel reads them, so that it can serve for any product. Each of these runs on
// the calling thread.

#include <cstddef>

#include "kernels/operand.h"

namespace floorline::cpu {

// Some of a matrix's rows and columns, where they lie. In panels, the first row must start a panel, and in bf16 the
// first column a pair.
Operand block_of(const Operand& matrix, int row, int rows, int column, int width);

inline Operand rows_of(const Operand& matrix, int row, int rows) {
  return block_of(matrix, row, rows, 0, matrix.width);
}

// Deals out a workspace as matrices. With no memory it only counts.
class WorkspaceAllocator {
 public:
  explicit WorkspaceAllocator(std::byte* memory = nullptr) : memory_(memory) {}

  Operand take(int rows, int width, Layout layout = Layout::kRows, DType dtype = DType::kF32);
  size_t bytes() const { return bytes_; }

 private:
  std::byte* memory_;
  size_t bytes_ = 0;
};

// `from` is in rows of fp32. Each fills as much of `to` as that takes.
void transpose(const Operand& from, const Operand& to);
void pack_rows(const Operand& from, const Operand& to);  // Into panels.
void pack_columns(const Operand& from,
                  const Operand& to);  // Its transpose, into panels of fp32 or, for a Bf16Unit, bf16.

// Both are in panels, of one type, and `from` is padded as a weight is.
void transpose_panels(const Operand& from, const Operand& to);

}  // namespace floorline::cpu
