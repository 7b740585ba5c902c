#pragma once

#include <floorline/error.h>
#include <fmt/core.h>

#include <utility>

namespace floorline {

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...), kind);
}

// Any failure as one with a kind.
inline Error as_error(const std::exception& failure) {
  if (const auto* error = dynamic_cast<const Error*>(&failure)) return *error;
  if (!dynamic_cast<const std::bad_alloc*>(&failure)) return Error(failure.what());
  return Error("out of memory. Use a smaller batch or model.", ErrorKind::kTooLarge);
}

}  // namespace floorline
