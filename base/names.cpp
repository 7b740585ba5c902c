#include "base/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace floorline {
namespace {

// Letters put in, left out, changed, or swapped with a neighbour.
size_t count_slips(std::string_view typed, std::string_view meant) {
  std::vector slips(typed.size() + 1, std::vector<size_t>(meant.size() + 1));
  for (size_t i = 0; i <= typed.size(); ++i) {
    for (size_t j = 0; j <= meant.size(); ++j) {
      slips[i][j] = i == 0 || j == 0 ? i + j
                                     : std::min({slips[i - 1][j] + 1, slips[i][j - 1] + 1,
                                                 slips[i - 1][j - 1] + (typed[i - 1] != meant[j - 1])});
      if (i > 1 && j > 1 && typed[i - 1] == meant[j - 2] && typed[i - 2] == meant[j - 1])
        slips[i][j] = std::min(slips[i][j], slips[i - 2][j - 2] + 1);
    }
  }
  return slips.back().back();
}

std::string letters_and_digits(std::string_view word) {
  std::string kept = plain_word(word);
  std::erase_if(kept, [](unsigned char letter) { return !std::isalnum(letter); });
  return kept;
}

}  // namespace

std::string suggest(std::string_view word, const std::vector<std::string>& names) {
  constexpr size_t kLongestWord = 64, kLeastStart = 3;
  if (word.size() > kLongestWord) return "";
  const std::string typed = letters_and_digits(word);
  const size_t most_slips = typed.size() < 8 ? 1 : 2;
  std::string best;
  size_t least_slips = most_slips + 2;
  for (const std::string& name : names) {
    const std::string meant = letters_and_digits(name);
    size_t slips = count_slips(typed, meant);
    if (slips > most_slips) {
      // "batch-size" for "batch", or "temp" for "temperature", if nothing is closer.
      const bool starts_alike = typed.starts_with(meant) || meant.starts_with(typed);
      if (!starts_alike || std::min(typed.size(), meant.size()) < kLeastStart) continue;
      slips = most_slips + 1;
    }
    if (slips < least_slips) std::tie(least_slips, best) = std::pair(slips, name);
  }
  return best.empty() ? "" : fmt::format(" Did you mean {}?", best);
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered)
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';  // std::tolower would follow the process's locale.
  return lowered;
}

std::string plain_word(std::string_view word) {
  constexpr std::string_view kSpace = " \t\r\n";
  word.remove_prefix(std::min(word.find_first_not_of(kSpace), word.size()));
  return lower_case(word.substr(0, word.find_last_not_of(kSpace) + 1));
}

}  // namespace floorline
