#pragma once

#include "kernels/contract/declarations.h"
#include "kernels/contract/sums.h"
#include "kernels/embedding/embedding.h"

namespace floorline {

// y = addend, and then y[indices[r] + offset, :] += scale * x[r, :] for each r: the gradient of a lookup or a gather.
// y may be the addend.
struct ScatterAdd {
  static constexpr std::string_view kName = "scatter_add";

  Operand x;        // [rows, width]
  Operand indices;  // [rows, 1]
  Operand addend;   // As y, optional
  Operand y;        // [any, width], of x's type or fp32
  int offset = 0;
  float scale = 1;
  int skipped = -1;  // An index whose rows are left out, as PyTorch's padding_idx is.

  auto inputs() { return std::array{&x, &indices, &addend}; }
  auto outputs() { return std::array{&y}; }

  static ScatterAdd of(const Embedding::Lookup& forward, const Operand& dy, const Operand& addend,
                       const Operand& dtable);

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static ScatterAdd from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  TermError error_bound() const;

  static Variants<ScatterAdd> cpu_variants();
  static Variants<ScatterAdd> cuda_variants();
};

std::vector<Sums> reference(const ScatterAdd& op);

}  // namespace floorline
