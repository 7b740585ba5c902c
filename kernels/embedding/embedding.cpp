#include "kernels/embedding/embedding.h"

#include <algorithm>

#include "kernels/contract/definitions.h"

namespace floorline {

Embedding Embedding::followed_by(const LayerNorm& norm) const {
  Embedding fused = *this;
  fused.gamma = norm.gamma;
  fused.beta = norm.beta;
  fused.y = norm.y;
  fused.epsilon = norm.epsilon;
  return fused;
}

void Embedding::shorten_tables(int most_entries) {
  for (Lookup& lookup : lookups) lookup.table.rows = std::min(lookup.table.rows, most_entries);
}

OutputSize Embedding::output_size() const {
  return OutputSize::rows_of(lookups.front().ids, lookups.front().table.width);
}

int64_t Embedding::flops(const PairCounter&) const { return 0; }

Bytes Embedding::bytes(const PairCounter&) const {
  Embedding used = *this;
  for (Lookup& lookup : used.lookups) lookup.table.rows = std::min(lookup.table.rows, lookup.ids.rows);
  return whole_operands(used);
}

ShapeForm Embedding::shape_form() { return {"ROWSxWIDTHxENTRIES", "norm", {"128x768x512+norm"}}; }

Embedding Embedding::from_shape(const ParsedShape& text) {
  const Lookup lookup{ParsedShape::indices(text.sizes[0]), text.weight(text.sizes[2], text.sizes[1])};
  const Operand vector = text.rows(1, text.sizes[1], text.has("norm"));
  return {{lookup}, vector, vector, text.rows_by_width(), ParsedShape::kEpsilon};
}

std::string Embedding::shape_text() const {
  return sizes_text({y.rows, y.width, lookups.front().table.rows}) + word_if(bool(gamma), "norm");
}

Fills Embedding::seeded_inputs(Random& random) const {
  Fills fills{{&gamma, Fill::weight_vector()}, {&beta, Fill::weight_vector()}};
  for (const Lookup& lookup : lookups) {
    fills[&lookup.ids] = Fill::indices_below(lookup.table.rows - lookup.offset, lookup.ids, random);
    fills[&lookup.table] = {.kind = Fill::Kind::kTable};
  }
  return fills;
}

ElementError Embedding::error_bound() const {
  Embedding only_sum = *this;
  only_sum.gamma = {};
  if (gamma) return normalizing_error(reference(only_sum), gamma, beta, epsilon);
  return [this](int row, int column, double) {
    double sizes = 0;
    for (const Lookup& lookup : lookups)
      if (lookup.table) sizes += lookup.scale * magnitude_at(lookup.table, lookup.entry(row), column);
    return kMaxLookups * kFp32Rounding * sizes;
  };
}

}  // namespace floorline
