#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "bench/result/crossover.h"
#include "bench/result/describe.h"
#include "bench/result/warnings.h"

// What several renderers say alike. A figure that is missing gives an empty text.

namespace floorline {

inline constexpr const char* kPlainDecoding = "plain decoding of a fixed length: the generation config is not applied";

std::string format_percent(std::optional<double> share);
std::string format_ratio(std::optional<double> ratio);
std::string format_bytes(std::optional<double> bytes);  // 0 is missing.
std::string format_error(std::optional<double> error, const Agreement& of);
std::string join_filled(std::vector<std::string> texts, std::string_view between = "; ");

std::string describe_settings(const Measurement& point);  // "fuse on, launch graph, kernels auto"
std::string describe_crossover(const Crossover& crossover);
int whole_percent(double confidence);

// "a.layer.3.b" is "a.layer.*.b". This folds what is listed by step, and so is in no tree.
std::string in_any_block(std::string name);
std::string in_phase(const std::string& step, std::string_view phase);  // "lm_head (decode)"

// floorline's own measurement, a rung or a baseline, under the name that tables give it.
struct ShownSide : SideResult {
  enum class Role { kOurs, kRung, kBaseline };

  Role role = Role::kOurs;
  std::string remarks;
};

std::vector<ShownSide> sides_of(const Measurement& point);  // In the order of their roles.

// A member of what may be missing.
template <typename Whole, typename Member, typename Base>
std::optional<Member> member_of(const std::optional<Whole>& whole, Member Base::* member) {
  return whole ? std::optional(*whole.*member) : std::nullopt;
}

bool varies(const std::vector<Measurement>& points, const auto& value_of) {
  return std::ranges::adjacent_find(points, std::not_equal_to(), value_of) != points.end();
}

void add_once(auto& list, const auto& element) {
  if (std::ranges::count(list, element) == 0) list.push_back(element);
}

}  // namespace floorline
