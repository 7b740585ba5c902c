#include "kernels/workbench/shape_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/names.h"

namespace floorline {
namespace {

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces(1);
  for (const char letter : text)
    separators.find(letter) == separators.npos ? pieces.back() += letter : pieces.emplace_back();
  return pieces;
}

constexpr int kLargestSize = 1 << 20;  // Three of them multiply within 64 bits.

int read_size(std::string_view text, std::string_view expected) {
  int value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ptr != text.data() + text.size() || value < 1 ||
      value > kLargestSize)
    fail("expected {} from 1 to {}", expected, kLargestSize);
  return value;
}

void take_apart(std::string text, const ShapeForm& form, ParsedShape& parsed) {
  std::erase(text, ' ');
  for (size_t at = 0; (at = text.find("×")) != text.npos;) text.replace(at, std::size("×") - 1, 1, 'x');
  text = lower_case(text);

  const std::vector<std::string> pieces = split(text, "+"), known = split(form.words, " ");
  for (const std::string& size : split(pieces.front(), "x*"))
    parsed.sizes.push_back(read_size(size, fmt::format("{}, each", form.sizes)));
  if (parsed.sizes.size() != split(form.sizes, "x").size()) fail("expected {}", form.sizes);
  for (const std::string& word : std::span(pieces).subspan(1)) {
    if (form.words.empty()) fail("expected nothing after {}", form.sizes);
    const std::string stem = word.substr(0, word.find_first_of("0123456789"));
    if (std::ranges::count(known, stem == word ? word : stem + 'N') == 0)
      fail("after a +, expected one of: {}", fmt::join(known, ", "));
    if (stem != word && parsed.number(stem, 0) > 0) fail("expected {}N only once", stem);
    if (stem != word) read_size(word.substr(stem.size()), fmt::format("an N in {}N", stem));
    parsed.words.push_back(word);
  }
}

}  // namespace

const ShapeForm& shape_form(const Op& op) {
  return std::visit(
      []<typename Typed>(const Typed&) -> const ShapeForm& {
        static const ShapeForm form = Typed::shape_form();
        return form;
      },
      op);
}

Op parse_shape(const Op& kind, std::string_view text, Precision precision, DeviceKind device) {
  ParsedShape parsed{.activations = device == DeviceKind::kCpu ? DType::kF32 : storage_type(precision),
                     .weights = storage_type(precision),
                     .allow_tf32 = precision == Precision::kTf32};
  const ShapeForm& form = shape_form(kind);
  try {
    take_apart(std::string(text), form, parsed);
    return std::visit([&]<typename Typed>(const Typed&) { return Op(Typed::from_shape(parsed)); }, kind);
  } catch (const Error& error) {
    fail("shape \"{}\" of {}: {}. An example is {}.", text, name_of(kind), error.what(), form.usual.back());
  }
}

std::string shape_text(const Op& op) {
  return std::visit([](const auto& typed) { return typed.shape_text(); }, op);
}

std::string shape_key(const Op& op) {
  return fmt::format("{} {}{}", describe(op), shape_text(op), allows_tf32(op) ? "+tf32" : "");
}

}  // namespace floorline
