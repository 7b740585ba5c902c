#include "base/keywords.h"

#include <algorithm>

namespace floorline {

std::string keyword_of(std::string_view flag) {
  std::string keyword(flag.substr(2));
  std::ranges::replace(keyword, '-', '_');
  return keyword;
}

std::string flag_of(std::string_view keyword) {
  std::string flag = "--" + std::string(keyword);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::string with_keywords(std::string_view message) {
  constexpr std::string_view kInAFlag = "abcdefghijklmnopqrstuvwxyz0123456789-_", kBeforeAFlag = " \n\"(";
  std::string text;
  for (size_t at = 0; at < message.size();) {
    const std::string_view word = message.substr(at, message.find_first_not_of(kInAFlag, at + 1) - at);
    const bool starts_a_word = at == 0 || kBeforeAFlag.find(message[at - 1]) != std::string_view::npos;
    const bool is_flag = starts_a_word && word.size() > 2 && word.starts_with("--") && word[2] >= 'a';
    is_flag ? text += '`' + keyword_of(word) + '`' : text += message[at];
    at += is_flag ? word.size() : 1;
  }
  return text;
}

}  // namespace floorline
