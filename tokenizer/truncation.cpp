#include "tokenizer/truncation.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace floorline {
namespace {

using Lengths = std::array<int64_t, 2>;  // Of the text and its pair, in tokens.

Lengths lengths_within(Lengths lengths, int64_t special_count, int64_t max_length, Truncation truncation) {
  const int64_t room = max_length - special_count;
  if (room < 0) {
    fail("maximum length: expected at least {} for the special tokens, found {}.", special_count, max_length);
  }
  if (lengths[0] + lengths[1] <= room) return lengths;

  if (truncation == Truncation::kOnlySecond) {
    if (lengths[0] >= room) {
      fail("the first text has {} tokens, which leaves no room for a second within {} tokens. Shorten the first text.",
           lengths[0], max_length);
    }
    return {lengths[0], room - lengths[0]};
  }
  const size_t shorter = lengths[0] <= lengths[1] ? 0 : 1;
  lengths[shorter] = std::min(lengths[shorter], room / 2);
  lengths[1 - shorter] = room - lengths[shorter];
  return lengths;
}

}  // namespace

void cut_to_length(Encoding& tokens, int64_t max_length, Truncation truncation, bool from_start) {
  const auto count = [&](int segment) { return std::ranges::count(tokens, segment, &Token::segment); };
  const Lengths whole{count(0), count(1)}, kept = lengths_within(whole, count(-1), max_length, truncation);
  Lengths seen{};
  Encoding shorter;
  for (const Token& token : tokens) {
    const auto is_kept = [&](int segment) {
      const int64_t place = seen[segment]++;
      return (from_start ? whole[segment] - 1 - place : place) < kept[segment];
    };
    if (token.segment < 0 || is_kept(token.segment)) shorter.push_back(token);
  }
  tokens = std::move(shorter);
}

}  // namespace floorline
