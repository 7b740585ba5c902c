#include "weights/hub/retries.h"

#include <curl/curl.h>

#include <algorithm>
#include <charconv>
#include <ctime>
#include <limits>
#include <thread>

namespace floorline::hub {
namespace {

constexpr std::chrono::milliseconds kFirstPause{500};

std::optional<std::chrono::seconds> leading_seconds(std::string_view text) {
  uint32_t seconds = std::numeric_limits<uint32_t>::max();  // A larger number leaves it so.
  if (std::from_chars(text.data(), text.data() + text.size(), seconds).ec == std::errc::invalid_argument)
    return std::nullopt;
  return std::chrono::seconds(seconds);
}

}  // namespace

Retries::Retries(const Patience& patience) : retries_(patience.retries) {
  if (patience.time_limit) deadline_ = Clock::now() + *patience.time_limit;
}

std::optional<std::chrono::milliseconds> Retries::time_left() const {
  if (!deadline_) return std::nullopt;
  return std::chrono::ceil<std::chrono::milliseconds>(*deadline_ - Clock::now());
}

bool Retries::pause(std::optional<std::chrono::seconds> requested) {
  const Clock::time_point now = Clock::now();
  if (failures_ == 0) first_failure_ = now;
  const Clock::time_point next_try = requested ? now + *requested : now + kFirstPause * (1 << failures_);
  if (failures_ == retries_ || next_try > first_failure_ + kLongestWait || (deadline_ && next_try >= *deadline_))
    return false;
  ++failures_;
  std::this_thread::sleep_until(next_try);
  return true;
}

bool is_transient(const HttpReply& reply) {
  return reply.status == 408 || reply.status == 429 || (reply.status >= 500 && reply.status != 501);
}

std::optional<std::chrono::seconds> requested_wait(const HttpReply& reply) {
  // "resolvers";r=0;t=55 says that no requests remain for 55 s.
  constexpr std::string_view kNoneRemain = ";r=0;t=";
  std::string quota = reply.header("ratelimit");
  std::erase(quota, ' ');
  if (const size_t at = quota.find(kNoneRemain); reply.status == 429 && at != quota.npos)
    if (const auto reset = leading_seconds(quota.substr(at + kNoneRemain.size())))
      return *reset + std::chrono::seconds(1);  // The hub rounds down.

  const std::string after = reply.header("retry-after");
  if (const auto seconds = leading_seconds(after)) return seconds;
  const std::time_t date = curl_getdate(after.c_str(), nullptr);
  if (date < 0) return std::nullopt;
  return std::chrono::seconds(std::clamp<std::time_t>(date - std::time(nullptr), 0, std::numeric_limits<int>::max()));
}

}  // namespace floorline::hub
