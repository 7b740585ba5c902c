#pragma once

#include <span>
#include <string>

namespace floorline {

// Not for users: it is how the Python package saves a result, with the checks of every other output.
inline constexpr const char* kCopyResultCommand = "--copy-result";

// `words` are the result, its destination, and then the models and files that it was measured from.
void copy_result(std::span<const std::string> words);

}  // namespace floorline
