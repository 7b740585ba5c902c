#pragma once

#include <stdexcept>
#include <string>

namespace floorline {

enum class ErrorKind {
  kFailure,       // Bad input, a failed check, or anything else that is not below.
  kUsage,         // Options that are unknown, out of range, or cannot go together.
  kTooLarge,      // Out of memory, or a batch past a limit. A smaller one may work.
  kNoGpu,         // A GPU was asked for, and none is to be seen.
  kInconclusive,  // The measurements are too noisy to give an answer.
};

// A failure that the user can act on. Its message names the file, the thing, expected, found and the remedy.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, ErrorKind kind = ErrorKind::kFailure)
      : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace floorline
