#include <fmt/core.h>
#include <unistd.h>

#include <cmath>

#include "bench/output/console.h"

namespace floorline {

void Progress::begin(std::string point) {
  point_ = std::move(point);
  show(0, "loading");
}

void Progress::show(double share_of_point, std::string_view doing) const {
  show_bar((done_ + share_of_point) / total_,
           fmt::format("{}/{}{}; {}: {}", done_ + 1, total_, time_left(share_of_point), doing, point_));
}

void Progress::end(std::string_view outcome) {
  ++done_;
  clear_bar();
  if (total_ > 1 && !isatty(STDERR_FILENO))
    note(fmt::format("{}/{}{}; {}: {}", done_, total_, time_left(0), point_, outcome));
}

// As if the points to come took as long as those so far.
std::string Progress::time_left(double share_of_point) const {
  const double measured = done_ - done_before_ + share_of_point, left = total_ - done_ - share_of_point;
  if (measured < 0.5 || left <= 0) return "";
  const auto seconds = static_cast<int64_t>(std::ceil(watch_.seconds() * left / measured));
  if (seconds >= 3600) return fmt::format(", {} h {} min left", seconds / 3600, seconds / 60 % 60);
  return seconds >= 100 ? fmt::format(", {} min left", (seconds + 30) / 60) : fmt::format(", {} s left", seconds);
}

}  // namespace floorline
