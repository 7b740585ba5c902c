#include "bench/report/wording.h"

#include <cmath>

namespace floorline {
namespace {

std::string remarks_in_row(const std::vector<Warning>& warnings) {
  std::vector<std::string> remarks;
  for (const Warning& warning : warnings)
    if (warning.subject == Warning::Subject::kSide) remarks.push_back(warning.brief);
  return join_filled(remarks);
}

}  // namespace

std::string format_percent(std::optional<double> share) { return share ? fmt::format("{:.1f}%", 100 * *share) : ""; }
std::string format_ratio(std::optional<double> ratio) { return ratio ? fmt::format("{:.2f}x", *ratio) : ""; }
std::string format_bytes(std::optional<double> bytes) { return bytes > 0 ? format_scaled(*bytes, "B") : ""; }

std::string format_error(std::optional<double> error, const Agreement& of) {
  if (!error) return of.agrees == false ? "NaN" : "";
  return *error == 0 ? "0" : fmt::format("{:.1e}", *error);
}

std::string join_filled(std::vector<std::string> texts, std::string_view between) {
  std::erase(texts, "");
  return fmt::to_string(fmt::join(texts, between));
}

// Padding shows in the tokens, and tuning in the variants. A switch that is off goes unsaid, unless it is fusion.
std::string describe_settings(const Measurement& point) {
  std::vector<std::string> said;
  for (const std::string name : kSettings) {
    const bool is_idle = name == "launch" ? point.device != "cuda" : name != "fuse" && point.setting(name) == "off";
    if (!is_idle && !point.setting(name).empty() && name != "padding" && name != "tune")
      said.push_back(name + ' ' + point.setting(name));
  }
  return join_filled(said, ", ");
}

std::string describe_crossover(const Crossover& crossover) {
  const auto shape_of = [&](const OverheadAtSize& size) {
    Measurement point{{.batch = size.batch, .seq = size.seq}};
    point.head = crossover.head;
    return describe_shape(point);
  };
  const auto share_at = [&](const OverheadAtSize& size) {
    return format_percent(size.share) + " at " + shape_of(size);
  };
  const std::string limit = fmt::format("{:.0f}%", 100 * crossover.threshold);
  return fmt::format(
      "{}, {}: overhead is {} and {}. {}", crossover.model, crossover.dtype, share_at(crossover.smallest),
      share_at(crossover.largest),
      !crossover.from ? "The framework matters at the largest size too."
      : share_at(*crossover.from) == share_at(crossover.smallest)
          ? fmt::format("It is under {} at every size.", limit)
          : fmt::format("The framework stops mattering (under {}) from {}.", limit, shape_of(*crossover.from)));
}

int whole_percent(double confidence) { return static_cast<int>(100 * std::clamp(confidence, 0.0, 1.0) + 1e-9); }

std::string in_any_block(std::string name) {
  for (size_t at = name.find('.'); at != name.npos; at = name.find('.', at + 1)) {
    const size_t end = std::min(name.find_first_not_of("0123456789", at + 1), name.size());
    if (end > at + 1 && (end == name.size() || name[end] == '.' || name[end] == ':'))
      name.replace(at + 1, end - at - 1, "*");
  }
  return name;
}

std::string in_phase(const std::string& step, std::string_view phase) {
  return phase == "forward" ? step : fmt::format("{} ({})", step, phase);
}

std::vector<ShownSide> sides_of(const Measurement& point) {
  using enum ShownSide::Role;
  const SideResult ours{.name = "floorline",
                        .error = point.error,
                        .latency_us = point.latency_us,
                        .device_us = point.device_us,
                        .peak_bytes = point.peak_bytes,
                        .noisy = point.noisy};
  std::vector<ShownSide> sides{{ours, kOurs, remarks_in_row(warnings_on(point))}};
  if (!point.comparison) return sides;
  static_cast<Agreement&>(sides.front()) = *point.comparison;
  sides.front().compile_us = point.comparison->compile_us;
  for (const ShownSide::Role role : {kRung, kBaseline}) {
    for (const SideResult& side : role == kRung ? point.comparison->rungs : point.comparison->baselines) {
      sides.push_back({side, role, remarks_in_row(warnings_on(side, point))});
      if (side.name == ours.name) sides.back().name += " again";
    }
  }
  return sides;
}

}  // namespace floorline
