#include "kernels/attention/attention.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "kernels/contract/definitions.h"

namespace floorline {

OutputSize Attention::output_size() const { return OutputSize::like(q); }

void Attention::fit(const PlanSizes& plan) {
  longest = plan.longest(q);
  is_dense = plan.is_dense(q) && plan.is_dense(k);
  if (key_starts) longest_keys = plan.longest(k);
  if (window >= longest) window = 0;
}

int64_t Attention::flops(const PairCounter& pairs) const {
  const auto count_from_data = [this] {
    double count = 0;
    for (int s = 0; s < sequences(); ++s)
      count += 1.0 * (starts.index(s + 1) - starts.index(s)) * (first_key(s + 1) - first_key(s));
    return count;
  };
  const double all = pairs({q, bool(key_starts), most_keys(), count_from_data});
  return static_cast<int64_t>(4 * (window > 0 ? std::min(all, 1.0 * q.rows * window) : all)) * q.width;
}

Bytes Attention::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm Attention::shape_form() {
  return {"BATCHxSEQxHEADSxHEAD",
          "causal cross masked dropout kvN windowN",
          {"1x16x12x64", "1x128x12x64", "2x512x12x64+masked", "1x128x12x64+causal"}};
}

Attention Attention::from_shape(const ParsedShape& text) {
  Attention op = attention_of_length(text, text.sizes[1]);
  if (op.window > 0 && !op.causal) fail("only causal attention has a window");
  op.allow_bf16 = text.weights == DType::kBF16;
  return op;
}

std::string Attention::shape_text() const {
  return sizes_text({sequences(), longest, heads, head_size()}) + word_if(bool(key_starts), "cross") +
         word_if(causal, "causal") + word_if(!is_dense, "masked") + word_if(bool(noise), "dropout") +
         group_and_window_text(heads, kv_heads(), window);
}

// A key in five is hidden, unless the batch is dense.
Fills Attention::seeded_inputs(Random& random) const {
  Fills fills = key_starts ? Fills() : keys_and_values_beside_queries(k, v);
  for (const Operand* factor : {&q, &k, &v}) fills[factor].fits_bf16 = allow_bf16;
  std::vector<int> firsts = fills[&starts].values = ragged_starts(q.rows, sequences(), longest, random);
  if (key_starts) firsts = fills[&key_starts].values = ragged_starts(k.rows, sequences(), longest_keys, random);
  std::vector<int>& flags = fills[&visible].values = std::vector<int>(k.rows);
  for (int& flag : flags) flag = is_dense || random.below(5) > 0;
  for (int s = 0; s < sequences(); ++s)
    if (const int length = firsts[s + 1] - firsts[s]; length > 0) flags[firsts[s] + random.below(length)] = 1;
  return fills;
}

ElementError Attention::error_bound() const {
  const double share = softmax_weight_error(*this) + narrowing_error(v, allow_bf16);
  return [error = share * largest_magnitude(v) * noise.of_row(0).scale](int, int, double) { return error; };
}

std::string group_and_window_text(int heads, int kv_heads, int window) {
  return word_if(kv_heads != heads, "kv", kv_heads) + word_if(window > 0, "window", window);
}

Attention attention_of_length(const ParsedShape& text, int length) {
  const int sequences = text.sizes[0], heads = text.sizes[2], head_size = text.sizes[3];
  const Operand y = text.rows(int64_t{sequences} * length, int64_t{heads} * head_size);
  Operand view = y;
  const bool is_cross = text.has("cross");
  if (is_cross && text.has("causal")) fail("cross-attention is not causal");
  const int kv_heads = text.number("kv", heads);
  if (heads % kv_heads != 0) fail("expected key heads that divide the heads");
  Operand keys = text.rows(y.rows, int64_t{kv_heads} * head_size);
  if (!is_cross) view.stride = keys.stride = text.rows(y.rows, y.width + int64_t{2} * keys.width).stride;
  return {.q = view,
          .k = keys,
          .v = keys,
          .starts = ParsedShape::indices(sequences + 1),
          .visible = ParsedShape::indices(y.rows),
          .y = y,
          .heads = heads,
          .longest = length,
          .scale = 1 / std::sqrt(static_cast<float>(head_size)),
          .causal = text.has("causal"),
          .is_dense = !text.has("masked"),
          .key_starts = is_cross ? ParsedShape::indices(sequences + 1) : Operand{},
          .longest_keys = is_cross ? length : 0,
          .noise = {.rate = text.has("dropout") ? ParsedShape::kDropoutRate : 0},
          .window = text.number("window", 0)};
}

Fills keys_and_values_beside_queries(const Operand& k, const Operand& v) {
  const auto run_of_columns = [](const Operand& view, int place) {
    return Fill{.first_column = view.stride >= 3 * view.width ? place * view.width : 0};
  };
  return {{&k, run_of_columns(k, 1)}, {&v, run_of_columns(v, 2)}};
}

// An error in a score is a relative error in its weight, and in the total. Weights may be rounded to q's type.
double softmax_weight_error(const Attention& op) {
  const double largest_score = op.scale * op.head_size() * largest_magnitude(op.q) * largest_magnitude(op.k);
  const double of_score =
      sum_error(op.head_size()) + narrowing_error(op.q, op.allow_bf16) + narrowing_error(op.k, op.allow_bf16);
  return 2 * of_score * largest_score + rounding_of(op.allow_bf16 ? DType::kBF16 : op.q.dtype) +
         2 * sum_error(op.most_keys());
}

}  // namespace floorline
