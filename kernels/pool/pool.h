#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "base/names.h"
#include "kernels/variant.h"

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

  static Variants<Pool> cpu_variants();
  static Variants<Pool> cuda_variants();
};

std::vector<double> reference(const Pool& op);

}  // namespace floorline
