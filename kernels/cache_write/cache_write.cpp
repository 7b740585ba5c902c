#include "kernels/cache_write/cache_write.h"

#include "kernels/contract/definitions.h"

namespace floorline {

CacheWrite CacheWrite::of(const Attention& attention, const Operand& cache) {
  return {.k = attention.k,
          .v = attention.v,
          .starts = attention.key_starts ? attention.key_starts : attention.starts,
          .cache = cache,
          .shape = {attention.kv_heads()}};
}

void CacheWrite::fit(const PlanSizes& plan) {
  longest = plan.longest(k);
  shape.context = plan.context(cache);
}

int64_t CacheWrite::flops(const PairCounter&) const { return 0; }

Bytes CacheWrite::bytes(const PairCounter&) const {
  CacheWrite used = *this;
  used.cache.rows = 2 * shape.heads * k.rows;
  return whole_operands(used);
}

ShapeForm CacheWrite::shape_form() { return {"BATCHxCONTEXTxHEADSxHEAD", "", {"1x128x12x64"}}; }

CacheWrite CacheWrite::from_shape(const ParsedShape& text) {
  const Attention prompt = Attention::from_shape(text);
  CacheWrite op = of(prompt, kv_cache_in(text));
  op.shape.context = op.longest = prompt.longest;
  return op;
}

std::string CacheWrite::shape_text() const { return sizes_text({sequences(), longest, shape.heads, cache.width}); }

Fills CacheWrite::seeded_inputs(Random& random) const {
  Fills fills = keys_and_values_beside_queries(k, v);
  fills[&starts].values = ragged_starts(k.rows, sequences(), longest, random);
  return fills;
}

ElementError CacheWrite::error_bound() const { return no_error; }

CheckHints CacheWrite::check_hints() const {
  const auto written_rows = [op = *this] {
    std::vector<int> rows;
    for (int sequence = 0; sequence < op.sequences(); ++sequence)
      for (int head = 0; head < op.shape.heads; ++head)
        for (const int64_t first : {op.shape.first_key(sequence, head), op.shape.first_value(sequence, head)})
          for (int position = 0; position < op.cached_length(sequence); ++position) rows.push_back(first + position);
    return rows;
  };
  return {.only_copies = true, .written_rows = written_rows};
}

Operand kv_cache_in(const ParsedShape& text) {
  return text.rows(int64_t{2} * text.sizes[0] * text.sizes[1] * text.number("kv", text.sizes[2]), text.sizes[3]);
}

}  // namespace floorline
