#pragma once

#include <gmock/gmock.h>

#include <string>

#include "base/error.h"

// That `statement` throws an Error whose message contains `text`.
#define EXPECT_ERROR(statement, text) \
  EXPECT_THAT(::floorline::test::error_of([&] { statement; }), ::testing::HasSubstr(text))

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
