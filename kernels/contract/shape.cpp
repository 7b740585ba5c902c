#include "kernels/contract/shape.h"

#include <algorithm>

#include "base/error.h"

namespace floorline {
namespace {

Operand limited_matrix(DType dtype, int64_t rows, int64_t width) {
  constexpr int64_t kMostElements = 1 << 30;
  if (rows > kMostElements || width > kMostElements || rows * width > kMostElements)
    fail("expected at most 2^30 elements in an operand, found {} rows of {}", rows, width);
  return matrix(dtype, static_cast<int>(rows), static_cast<int>(width));
}

}  // namespace

bool ParsedShape::has(std::string_view word) const { return std::ranges::count(words, word) > 0; }

int ParsedShape::number(std::string_view word, int fallback) const {
  for (const std::string& given : words)
    if (given.starts_with(word)) return std::stoi(given.substr(word.size()));
  return fallback;
}

Operand ParsedShape::rows(int64_t count, int64_t width, bool present) const {
  return present ? limited_matrix(activations, count, width) : Operand{};
}

Operand ParsedShape::weight(int64_t count, int64_t width) const { return limited_matrix(weights, count, width); }
Operand ParsedShape::fp32(int64_t count, int64_t width) { return limited_matrix(DType::kF32, count, width); }
Operand ParsedShape::indices(int64_t count, int64_t width) { return limited_matrix(DType::kI32, count, width); }

std::string sizes_text(std::initializer_list<int> sizes) {
  std::string text;
  for (const int size : sizes) text += fmt::format("{}{}", text.empty() ? "" : "x", size);
  return text;
}

std::string sizes_text(const Operand& operand) { return sizes_text({operand.rows, operand.width}); }

std::string sizes_text(const Operand& images, const Image& each) {
  return sizes_text({images.rows, each.channels, each.height, each.width});
}

std::string word_if(bool present, std::string_view word) { return present ? '+' + std::string(word) : ""; }

std::string word_if(bool present, std::string_view word, int number) {
  return present ? fmt::format("+{}{}", word, number) : "";
}

}  // namespace floorline
