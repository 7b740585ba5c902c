#pragma once

#include <string_view>

#include "base/error.h"

namespace floorline {

// Puts `origin` before the message of any Error that `action` throws.
template <typename Action>
auto naming(std::string_view origin, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", origin, error.what());
  }
}

}  // namespace floorline
