#pragma once

#include <string>

#include "base/error.h"

namespace floorline::test {

// The message of the Error that `action` throws.
template <typename Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

}  // namespace floorline::test
