#pragma once

#include <algorithm>

#include "kernels/attention/attention.h"
#include "kernels/cache_write/kv_cache.h"
#include "kernels/contract/declarations.h"

namespace floorline {

// Copies prompts' keys and values into the cache: token t of a sequence goes to position t. Tokens past the context,
// which only fill out a plan's capacity, are left out. The cache's other rows stay as they were.
struct CacheWrite {
  static constexpr std::string_view kName = "cache_write";

  Operand k;  // [tokens, heads * head_size]; as for Attention, they may be columns of one matrix.
  Operand v;
  Operand starts;  // [sequences + 1, 1], as for Attention
  Operand cache;   // [shape.rows(sequences), head_size]
  KvCacheShape shape;
  int longest = 0;  // No sequence is longer.

  constexpr int sequences() const { return starts.rows - 1; }
  constexpr int cached_length(int sequence) const {
    return std::min(starts.index(sequence + 1) - starts.index(sequence), shape.context);
  }

  auto inputs() { return std::array{&k, &v, &starts}; }
  auto outputs() { return std::array{&cache}; }

  // Of the keys and values that `attention` reads.
  static CacheWrite of(const Attention& attention, const Operand& cache);

  void fit(const PlanSizes& plan);
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static CacheWrite from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;
  CheckHints check_hints() const;

  static Variants<CacheWrite> cpu_variants();
  static Variants<CacheWrite> cuda_variants();
};

std::vector<double> reference(const CacheWrite& op);

Operand kv_cache_in(const ParsedShape& text);  // From BATCHxCONTEXTxHEADSxHEAD.

}  // namespace floorline
