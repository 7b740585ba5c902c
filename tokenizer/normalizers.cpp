#include "tokenizer/normalizers.h"

#include <algorithm>

namespace floorline {

NormalizedText Prepender::operator()(std::string_view text) const {
  NormalizedText normalized = leave_unchanged(text);
  if (text.empty()) return normalized;
  const ByteRange first = normalized.origins.front();
  normalized.text.insert(0, prefix);
  normalized.origins.insert(normalized.origins.begin(), prefix.size(), first);
  return normalized;
}

NormalizedText Replacer::operator()(std::string_view text) const {
  const std::vector<ByteRange> origins = leave_unchanged(text).origins;
  NormalizedText normalized;
  size_t position = 0;
  const auto copy_up_to = [&](size_t end) {
    normalized.text += text.substr(position, end - position);
    normalized.origins.insert(normalized.origins.end(), origins.data() + position, origins.data() + end);
  };
  for (const ByteRange match : pattern.matches(text)) {
    copy_up_to(match.begin);
    normalized.text += replacement;
    normalized.origins.resize(normalized.text.size(), origins[std::max(match.end, 1U) - 1]);
    position = match.end;
  }
  copy_up_to(text.size());
  return normalized;
}

Normalizer normalize_in_turn(Normalizer first, Normalizer second) {
  return [first = std::move(first), second = std::move(second)](std::string_view text) {
    const NormalizedText between = first(text);
    NormalizedText normalized = second(between.text);
    for (ByteRange& origin : normalized.origins)
      origin = {between.origins[origin.begin].begin, between.origins[origin.end - 1].end};
    return normalized;
  };
}

}  // namespace floorline
