#include "kernels/cached_attention/cached_attention.h"

#include <algorithm>

#include "base/error.h"
#include "kernels/cache_write/cache_write.h"
#include "kernels/contract/definitions.h"
#include "kernels/rms_norm/rms_norm.h"

namespace floorline {
namespace {

// Of one head.
double pairs_of(const CachedAttention& op, const PairCounter& pairs) {
  const auto count_from_data = [&op] {
    double count = 0;
    for (int sequence = 0; sequence < op.y.rows; ++sequence) count += op.positions.index(sequence) + 1;
    return count;
  };
  const double all = pairs({op.q, !op.k, op.shape.context, count_from_data});
  return op.window > 0 ? std::min(all, 1.0 * op.y.rows * op.window) : all;
}

// How large an element of q or k is on its way through the rotation, before any two cancel.
double largest_turned(const Rotary& turn) {
  if (!turn.cos_sin) return largest_magnitude(turn.x);
  double largest = 0;
  for (const double value : turn.gamma ? reference(RmsNorm{turn.x, turn.gamma, {}, turn.epsilon}) : values_of(turn.x))
    largest = std::max(largest, std::abs(value));
  return 2 * largest * largest_magnitude(turn.cos_sin);
}

// The most that rounding the new key changes its score by.
double new_score_error(const CachedAttention& op) {
  const std::vector<double> q = reference(op.turn_of_q()), k = reference(op.turn_of_k());
  const size_t size = op.head_size();
  double largest = 0;
  for (size_t head = 0; head < q.size() / size; ++head) {
    double sum = 0;
    for (size_t i = 0; i < size; ++i) sum += std::abs(q[head * size + i] * k[head / op.group() * size + i]);
    largest = std::max(largest, sum);
  }
  return op.scale * largest * rounding_of(op.cache.dtype);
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
          .shape = {attention.kv_heads()},
          .scale = attention.scale,
          .window = attention.window};
}

void CachedAttention::fit(const PlanSizes& plan) {
  shape.context = plan.context(cache);
  if (window >= shape.context) window = 0;
}

int64_t CachedAttention::flops(const PairCounter& pairs) const {
  return static_cast<int64_t>(4 * pairs_of(*this, pairs)) * y.width;
}

Bytes CachedAttention::bytes(const PairCounter& pairs) const {
  CachedAttention used = *this;
  used.cache.rows = static_cast<int>(2 * shape.heads * pairs_of(*this, pairs));
  return whole_operands(used);
}

ShapeForm CachedAttention::shape_form() {
  return {"BATCHxCONTEXTxHEADSxHEAD",
          "cross beams kvN windowN rotary norm",
          {"1x128x12x64", "1x1024x32x64+kv8+rotary", "1x1024x12x64"}};
}

// With beams, all are of one prompt.
CachedAttention CachedAttention::from_shape(const ParsedShape& text) {
  const Attention step = attention_of_length(text, 1);
  CachedAttention op = of(step, kv_cache_in(text), ParsedShape::indices(step.y.rows));
  op.shape.context = text.sizes[1];
  if (!op.k && (op.window > 0 || text.has("rotary"))) fail("cross-attention has no window and no rotation");
  if (text.has("norm") && !text.has("rotary")) fail("the norm comes with the rotation");
  if (text.has("rotary") && op.head_size() % 2 != 0) fail("expected an even head size");
  if (text.has("rotary")) op.cos_sin = ParsedShape::fp32(op.y.rows, op.head_size());
  op.q_gamma = op.k_gamma = text.rows(1, op.head_size(), text.has("norm"));
  op.epsilon = ParsedShape::kEpsilon;
  if (!text.has("beams")) return op;
  op.beams = op.y.rows;
  if (op.k) op.owners = ParsedShape::indices(op.beams, op.shape.context);
  if (!op.k) op.cache.rows /= op.beams;
  return op;
}

std::string CachedAttention::shape_text() const {
  const int heads = y.width / head_size();
  return sizes_text({y.rows, shape.context, heads, head_size()}) + word_if(!k, "cross") + word_if(beams > 1, "beams") +
         group_and_window_text(heads, shape.heads, window) + word_if(bool(cos_sin), "rotary") +
         word_if(bool(q_gamma), "norm");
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
  fills[&cos_sin] = {.low = -1, .high = 1};
  fills[&q_gamma] = fills[&k_gamma] = Fill::weight_vector();
  return fills;
}

// As for attention, with weights that stay in fp32. An error in one score alone moves y by at most half of that times
// the largest value, since a weight w changes by w (1 - w) times as much.
ElementError CachedAttention::error_bound() const {
  const double cached = largest_magnitude(cache);
  const double largest_score =
      scale * head_size() * largest_turned(turn_of_q()) * std::max(cached, largest_turned(turn_of_k()));
  const double of_weights = 2 * sum_error(head_size()) * largest_score + (cos_sin ? new_score_error(*this) / 2 : 0);
  const double error = (of_weights + 2 * sum_error(shape.context)) * std::max(cached, largest_magnitude(v));
  return [error](int, int, double) { return error; };
}

// Only a key that has been turned is more than a copy.
ElementError CachedAttention::update_error() const {
  if (!cos_sin) return no_error;
  return [op = *this, of_turn = turn_of_k().error_bound()](int row, int column, double expected) {
    const Head head = op.head(row / (2 * op.shape.context));
    if (row != head.first_key + head.position) return 0.0;
    return after_storing(op.cache.dtype, expected, of_turn(head.sequence, head.column + column, expected));
  };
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
  return {.rounds_update = bool(cos_sin), .updated_rows = updated_rows};
}

}  // namespace floorline
