#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

// Messages name an option by its flag. A program that calls floorline knows it by its keyword.

namespace floorline {

std::string keyword_of(std::string_view flag);  // "--top-k" is "top_k".
std::string flag_of(std::string_view keyword);

// "Lower --max-new-tokens." becomes "Lower `max_new_tokens`."
std::string with_keywords(std::string_view message);

// Does the same to the message of any Error that `action` throws.
template <typename Action>
auto naming_keywords(const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(with_keywords(error.what()), error.kind());
  }
}

}  // namespace floorline
