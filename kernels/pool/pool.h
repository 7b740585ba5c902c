#pragma once

#include <utility>

#include "base/names.h"
#include "kernels/contract/declarations.h"

namespace floorline {

enum class Pooling : uint8_t { kFirst, kMax, kMean, kMeanSqrtLength, kWeightedMean, kLast };

// As sentence-transformers calls them.
inline constexpr Names<Pooling, 6> kPoolingNames{{
    {"cls", Pooling::kFirst},
    {"max", Pooling::kMax},
    {"mean", Pooling::kMean},
    {"mean_sqrt_len_tokens", Pooling::kMeanSqrtLength},
    {"weightedmean", Pooling::kWeightedMean},
    {"lasttoken", Pooling::kLast},
}};

// y[s, :] = one vector for the tokens of sequence s whose rank is above 0, by each of the modes, side by side.
// kMeanSqrtLength divides their sum by the root of their number, and kWeightedMean weighs each by its rank.
// Every sequence has such a token. The other rows of x may hold anything.
struct Pool {
  static constexpr std::string_view kName = "pool";
  static constexpr int kMaxModes = kPoolingNames.size();

  Operand x;       // [tokens, width]
  Operand starts;  // [sequences + 1, 1], as for Attention
  Operand ranks;   // [tokens, 1]
  Operand y;       // [sequences, mode_count() * width]
  std::array<Pooling, kMaxModes> modes{};

  constexpr int mode_count() const { return y.width / x.width; }

  // The tokens that a mode need look at, from the first to past the last.
  constexpr std::pair<int, int> tokens_of(int sequence, Pooling mode) const {
    int first = starts.index(sequence), end = starts.index(sequence + 1);
    if (mode == Pooling::kFirst) {
      while (first + 1 < end && ranks.index(first) == 0) ++first;
      return {first, first + 1};
    }
    if (mode == Pooling::kLast) {
      while (first + 1 < end && ranks.index(end - 1) == 0) --end;
      return {end - 1, end};
    }
    return {first, end};
  }

  auto inputs() { return std::array{&x, &starts, &ranks}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static Pool from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;

  static Variants<Pool> cpu_variants();
  static Variants<Pool> cuda_variants();
};

std::vector<double> reference(const Pool& op);

}  // namespace floorline
