// Changing bytes seldom leaves JSON valid, so most changes to an input that is JSON are made to one of its values.

#include <algorithm>
#include <random>
#include <vector>

#include "base/error.h"
#include "base/json_file.h"
#include "base/json_value.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

namespace floorline::test {
namespace {

constexpr const char* kAwkwardValues = R"([null, true, false, "", "0", "\u00e9", [], {}, [[]], [null], [0], {"": {}},
  0, 1, 2, 3, 7, -1, -100, 255, 1024, 65536, 131072, 16777216, 2147483647, 2147483648, -2147483648, 4294967296,
  9223372036854775807, 18446744073709551615, 0.5, 1e-320, 1e30, 1e308, -1e308,
  {"__float__": "NaN"}, {"__float__": "Infinity"}, {"__float__": "-Infinity"}])";

// A walk from the top, so that a setting is as likely as a whole vocabulary.
Json& pick_value(Json& json, std::minstd_rand& random) {
  if (!json.is_structured() || json.empty() || random() % 8 == 0) return json;
  return pick_value(*std::next(json.begin(), static_cast<int64_t>(random() % json.size())), random);
}

std::string mutated_text(std::string text) {
  const size_t size = text.size();
  text.resize(size + 64);
  text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), size, text.size()));
  return text;
}

void mutate(Json& document, std::minstd_rand& random) {
  static const Json kAwkward = Json::parse(kAwkwardValues);
  Json& value = pick_value(document, random);
  const auto choice = random() % 4;
  if (choice == 0) {
    value = Json(pick_value(document, random));
  } else if (choice == 1 || (!value.is_structured() && !value.is_string()) || value.empty()) {
    value = kAwkward[random() % kAwkward.size()];
  } else if (value.is_string()) {
    value = mutated_text(value);
  } else {
    const auto item = std::next(value.begin(), static_cast<int64_t>(random() % value.size()));
    Json copy = *item;
    if (choice == 2) {
      value.erase(item);
    } else if (value.is_array()) {
      value.push_back(std::move(copy));
    } else {
      value[mutated_text(item.key())] = std::move(copy);
    }
  }
}

std::optional<std::string> mutated_json(std::string_view text, unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 8 == 0) return std::nullopt;
  try {
    parse_json(text, "input");  // For its limit on nesting.
  } catch (const Error&) {
    return std::nullopt;
  }
  Json document = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (document.is_discarded()) return std::nullopt;  // It holds a bare NaN or Infinity.
  mutate(document, random);
  return to_text(document);
}

}  // namespace
}  // namespace floorline::test

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  const auto text = floorline::test::mutated_json({reinterpret_cast<const char*>(data), size}, seed);
  if (!text || text->size() > capacity) return LLVMFuzzerMutate(data, size, capacity);
  std::ranges::copy(*text, data);
  return text->size();
}
