#include "base/format.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace floorline {
namespace {

std::string three_figures(double value) {
  return fmt::format("{:.{}f}", value, value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
}

}  // namespace

std::string format_duration(double us) {
  if (us < 0) return '-' + format_duration(-us);
  if (us >= 999'500) return three_figures(us / 1e6) + " s";
  return us >= 999.5 ? three_figures(us / 1e3) + " ms" : three_figures(us) + " µs";
}

std::string format_us(std::optional<double> us) {
  if (!us) return "";
  const int64_t tenths = std::llround(std::abs(*us) * 10);
  return fmt::format("{}{}.{}", *us < 0 && tenths > 0 ? "-" : "", fmt::group_digits(tenths / 10), tenths % 10);
}

std::string format_scaled(double value, std::string_view unit) {
  if (value < 999.5) return fmt::format("{:.0f} {}", value, unit);
  std::string_view prefixes = "kMGTP";
  for (value /= 1000; value >= 999.5 && prefixes.size() > 1; value /= 1000) prefixes.remove_prefix(1);
  return fmt::format("{} {}{}", three_figures(value), prefixes.front(), unit);
}

std::string format_count(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : noun.ends_with("ch") ? "es" : "s");
}

std::string format_count_briefly(int64_t count) {
  std::string text = format_scaled(count, "");
  std::erase(text, ' ');
  return text;
}

std::string as_python_prints(double number) {
  const std::string shortest = fmt::to_string(number);
  return shortest.find_first_of(".en") == shortest.npos ? shortest + ".0" : shortest;
}

std::string short_kernel_name(std::string_view name) {
  // Nsight Compute cuts an outer namespace off together with the bracket of "<unnamed>".
  constexpr std::array<std::string_view, 7> kNoise{"(anonymous namespace)::",
                                                   "<unnamed>::",
                                                   "unnamed>::",
                                                   "floorline::cuda::",
                                                   "floorline::",
                                                   "at::native::",
                                                   "void "};
  std::string kept;
  for (int depth = 0; !name.empty();) {
    const auto* noise = std::ranges::find_if(kNoise, [&](std::string_view text) { return name.starts_with(text); });
    if (noise != kNoise.end()) {
      name.remove_prefix(noise->size());
      continue;
    }
    if (depth == 0 && name.front() == '(' && !kept.empty() && kept.back() != ' ') break;  // Its parameters.
    depth += (name.front() == '<') - (name.front() == '>');
    kept += name.front();
    name.remove_prefix(1);
    if (depth == 0 && kept.ends_with("::type ")) kept.clear();  // Its return type.
  }
  return kept;
}

size_t display_width(std::string_view text) {
  // fmt pads by display width, so what it adds tells how much of the room the text took.
  const size_t room = 2 * text.size();
  return room - (fmt::formatted_size("{:<{}}", text, room) - text.size());
}

}  // namespace floorline
