#pragma once

#include "kernels/contract/declarations.h"
#include "kernels/dropout/noise.h"

namespace floorline {

// The first key in a query's sliding window, where 0 is no window. Both are counted from their sequence's first token.
constexpr int first_in_window(int query, int window) { return window > 0 && query >= window ? query - window + 1 : 0; }

// For each sequence and head: y = softmax(scale * q · kᵀ) · v, over the sequence's visible keys.
// Sequences lie end to end and cover every token. Each has a visible key, though hidden ones may be anywhere.
// A hidden token is still a query, and its k and v are finite.
// If causal, a query sees only the keys at or before it. Where none of those is visible, its y is 0.
// A `window` leaves it only that many of those, hidden ones included.
// k and v may have fewer heads than q (grouped-query attention): each serves group() neighbouring heads of q.
// With `key_starts` the keys are other tokens than the queries, and it is not causal.
// The noise drops weights after the softmax.
struct Attention {
  static constexpr std::string_view kName = "attention";

  Operand q;  // [tokens, heads * head_size]; q, k and v may be neighbouring columns of one matrix.
  Operand k;  // [keys, kv_heads() * head_size], as is v
  Operand v;
  Operand starts;   // [sequences + 1, 1]: sequence s is tokens starts[s] to starts[s + 1]
  Operand visible;  // [keys, 1]: 0 hides a token's key
  Operand y;        // [tokens, heads * head_size]
  int heads = 1;
  int longest = 0;  // No sequence is longer.
  float scale = 1;  // Above 0.
  bool causal = false;
  bool is_dense = false;  // A promise that every sequence has `longest` tokens, all visible.
  Operand key_starts;     // As `starts`, for k, v and `visible`; optional
  int longest_keys = 0;   // With key_starts.
  Noise noise;
  bool allow_bf16 = false;  // q, k, v and the softmax's weights may be rounded to it.
  int window = 0;           // Only if causal. 0 is none.

  constexpr int head_size() const { return q.width / heads; }
  constexpr int group() const { return q.width / k.width; }
  constexpr int kv_heads() const { return heads / group(); }
  constexpr int kv_column(int head) const { return head / group() * head_size(); }
  constexpr int sequences() const { return starts.rows - 1; }
  constexpr int first_key(int sequence) const {
    return key_starts ? key_starts.index(sequence) : starts.index(sequence);
  }
  constexpr int most_keys() const { return key_starts ? longest_keys : longest; }

  constexpr int window_start(int query) const { return first_in_window(query, window); }

  // Its columns are the keys, counted from the sequence's first.
  constexpr Noise::Row noise_of(int query, int head) const { return noise.of_row(int64_t{query} * heads + head); }

  auto inputs() { return std::array{&q, &k, &v, &starts, &visible, &key_starts}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  void fit(const PlanSizes& plan);
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static Attention from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;

  static Variants<Attention> cpu_variants();
  static Variants<Attention> cuda_variants();
};

constexpr Support is_plain_self_attention(const Attention& op) {
  if (op.key_starts) return needs("self-attention");
  if (op.group() > 1) return needs("as many key heads as query heads");
  if (op.window > 0) return needs("attention without a sliding window");
  return op.noise ? needs("attention without dropout") : supported();
}

std::vector<double> reference(const Attention& op);

// The softmax of one query, before any noise, for each of its sequence's keys. q and k are the op's values, dense.
std::vector<double> reference_weights(const Attention& op, const std::vector<double>& q, const std::vector<double>& k,
                                      int sequence, int head, int query);

// These serve its gradient and the KV cache's ops too.

// "+kv8+window4096", or less.
std::string group_and_window_text(int heads, int kv_heads, int window);

// From BATCHx?xHEADSxHEAD. q, k and v are columns of one matrix, as in a model, unless the keys are another sequence's.
Attention attention_of_length(const ParsedShape& text, int length);

// Where there is room for q, k and v side by side, k and v get the second and third run of columns.
Fills keys_and_values_beside_queries(const Operand& k, const Operand& v);

double softmax_weight_error(const Attention& op);  // Relative.

}  // namespace floorline
