#pragma once

#include "kernels/contract/declarations.h"
#include "kernels/layer_norm/layer_norm.h"

namespace floorline {

// y[t, :] = the sum of scale * table[ids[t] + offset, :] over the lookups, then layer-normalised if there is a gamma.
// On the CPU a table may be 16-bit, and is in panels when a linear layer shares it.
struct Embedding {
  static constexpr std::string_view kName = "embedding";
  static constexpr int kMaxLookups = 3;

  struct Lookup {
    Operand ids;    // [tokens, 1], each within the table
    Operand table;  // [entries, width]
    int offset = 0;
    float scale = 1;
    int frozen_id = -1;  // Its entry gets no gradient: PyTorch's padding_idx.

    constexpr int entry(int64_t token) const { return ids.index(token) + offset; }
  };

  std::array<Lookup, kMaxLookups> lookups;  // Those in use come first.
  Operand gamma;                            // [1, width], optional
  Operand beta;                             // [1, width], with gamma
  Operand y;                                // [tokens, width]
  float epsilon = 0;

  auto inputs() {
    auto& [a, b, c] = lookups;
    return std::array{&a.ids, &a.table, &b.ids, &b.table, &c.ids, &c.table, &gamma, &beta};
  }
  auto outputs() { return std::array{&y}; }

  Embedding followed_by(const LayerNorm& norm) const;  // Which has no residual.

  // No variant's method depends on their length, so a check need not seed all of them.
  void shorten_tables(int most_entries);

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static Embedding from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;

  static Variants<Embedding> cpu_variants();
  static Variants<Embedding> cuda_variants();
};

std::vector<double> reference(const Embedding& op);

}  // namespace floorline
