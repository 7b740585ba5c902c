#include "kernels/workbench/bucket.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

constexpr std::array<std::string_view, 5> kSizesOfABatch{"ROWS", "BATCH", "SEQ", "CONTEXT", "IMAGES"};

std::string_view take_until(char separator, std::string_view& text) {
  const std::string_view piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), piece.size() + 1));
  return piece;
}

// "add(F16,F16)->F16" from "add(F16 3x8, F16 3x8) -> F16 3x8"
std::string without_sizes(std::string_view description) {
  std::string types;
  while (!description.empty()) {
    const std::string_view word = take_until(' ', description);
    types += word.substr(std::min(word.size(), word.find_first_not_of("0123456789x")));
  }
  return types;
}

}  // namespace

Bucket bucket_of(const Op& op) { return bucket_of(op, shape_key(op)).value_or(Bucket{shape_key(op)}); }

std::optional<Bucket> bucket_of(const Op& kind, std::string_view key) {
  const size_t space = key.rfind(' ');
  if (space == key.npos) return std::nullopt;
  std::string_view words = key.substr(space + 1), sizes = take_until('+', words);

  Bucket bucket{without_sizes(key.substr(0, space))};
  for (std::string_view meanings = shape_form(kind).sizes; !meanings.empty();) {
    const std::string_view text = take_until('x', sizes);
    int size = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), size).ptr != text.data() + text.size() || size < 1)
      return std::nullopt;
    const bool is_of_batch = std::ranges::count(kSizesOfABatch, take_until('x', meanings)) > 0;
    bucket.name += ' ' + std::to_string(is_of_batch ? std::bit_ceil<unsigned>(size) : size);
    if (is_of_batch) bucket.batch_volume *= size;
  }
  if (!sizes.empty()) return std::nullopt;
  while (!words.empty())
    if (const std::string_view word = take_until('+', words); word != "masked") (bucket.name += '+') += word;
  return bucket;
}

bool compiles_for_each_shape(const Op& op, const Kernel& kernel) {
  return attention_in(op) && kernel.origin == Origin::kLibrary;
}

bool carries_over(const Op& op, const Kernel& kernel) {
  return kernel.origin != Origin::kLibrary || (kernel.candidate == 0 && !compiles_for_each_shape(op, kernel));
}

}  // namespace floorline
