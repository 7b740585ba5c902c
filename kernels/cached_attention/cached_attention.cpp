#include "kernels/cached_attention/cached_attention.h"

#include <algorithm>

#include "kernels/cache_write/cache_write.h"
#include "kernels/contract/definitions.h"

namespace floorline {
namespace {

QueriesAndKeys queries_and_cached_keys(const CachedAttention& op) {
  const auto count_from_data = [&op] {
    double count = 0;
    for (int sequence = 0; sequence < op.y.rows; ++sequence) count += op.positions.index(sequence) + 1;
    return count;
  };
  return {op.q, !op.k, op.shape.context, count_from_data};
}

}  // namespace

CachedAttention CachedAttention::of(const Attention& attention, const Operand& cache, const Operand& positions) {
  const bool is_cross = bool(attention.key_starts);
  return {.q = attention.q,
          .k = is_cross ? Operand{} : attention.k,
          .v = is_cross ? Operand{} : attention.v,
          .positions = positions,
          .cache = cache,
          .y = attention.y,
          .shape = {attention.heads},
          .scale = attention.scale};
}

void CachedAttention::fit(const PlanSizes& plan) { shape.context = plan.context(cache); }

int64_t CachedAttention::flops(const PairCounter& pairs) const {
  return static_cast<int64_t>(4 * pairs(queries_and_cached_keys(*this))) * y.width;
}

Bytes CachedAttention::bytes(const PairCounter& pairs) const {
  CachedAttention used = *this;
  used.cache.rows = static_cast<int>(2 * shape.heads * pairs(queries_and_cached_keys(*this)));
  return whole_operands(used);
}

ShapeForm CachedAttention::shape_form() {
  return {"BATCHxCONTEXTxHEADSxHEAD", "cross beams", {"1x128x12x64", "1x1024x12x64"}};
}

// With beams, all are of one prompt.
CachedAttention CachedAttention::from_shape(const ParsedShape& text) {
  const Attention step = attention_of_length(text, 1);
  CachedAttention op = of(step, kv_cache_in(text), ParsedShape::indices(step.y.rows));
  op.shape.context = text.sizes[1];
  if (!text.has("beams")) return op;
  op.beams = op.y.rows;
  if (op.k) op.owners = ParsedShape::indices(op.beams, op.shape.context);
  if (!op.k) op.cache.rows /= op.beams;
  return op;
}

std::string CachedAttention::shape_text() const {
  return sizes_text({y.rows, shape.context, shape.heads, head_size()}) + word_if(!k, "cross") +
         word_if(beams > 1, "beams");
}

// A cache is sized for a run's last step, to the next power of two at most. So the first sequence fills it, and the
// others are past its middle.
Fills CachedAttention::seeded_inputs(Random& random) const {
  Fills fills = keys_and_values_beside_queries(k, v);
  const int middle = shape.context / 2;
  fills[&positions] = Fill::indices_below(shape.context - middle, positions, random);
  for (int& position : fills[&positions].values) position = owners ? shape.context - 1 : position + middle;
  fills[&owners] = Fill::each(owners, [&](int row, int column) {
    return column == shape.context - 1 ? row : any_beam_beside(row, y.rows, beams, random);
  });
  return fills;
}

// As for attention, with weights that stay in fp32.
ElementError CachedAttention::error_bound() const {
  const double cached = largest_magnitude(cache);
  const double largest_score = scale * head_size() * largest_magnitude(q) * std::max(cached, largest_magnitude(k));
  const double of_weights = 2 * sum_error(head_size()) * largest_score;
  const double error = (of_weights + 2 * sum_error(shape.context)) * std::max(cached, largest_magnitude(v));
  return [error](int, int, double) { return error; };
}

CheckHints CachedAttention::check_hints() const {
  const auto updated_rows = [op = *this] {
    std::vector<int> rows;
    for (int number = 0; op.k && number < op.all_heads(); ++number) {
      const Head head = op.head(number);
      for (const int64_t first : {head.first_key, head.first_value}) rows.push_back(first + head.position);
    }
    return rows;
  };
  return {.updated_rows = updated_rows};
}

}  // namespace floorline
