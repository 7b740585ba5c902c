#pragma once

#include <chrono>
#include <optional>

#include "weights/hub/http.h"

namespace floorline::hub {

// How hard a request is tried.
struct Patience {
  int retries = 5;
  std::optional<std::chrono::milliseconds> time_limit;  // For all tries together.
};

// The pauses between one request's tries: 0.5 s and then twice as long each time, or what the server asks for.
class Retries {
 public:
  // No try starts later than this after the first failure.
  static constexpr std::chrono::seconds kLongestWait{60};

  explicit Retries(const Patience& patience);

  std::optional<std::chrono::milliseconds> time_left() const;

  // After a failure. False, at once, if there is to be no further try.
  bool pause(std::optional<std::chrono::seconds> requested = {});

  void note_progress() { failures_ = 0; }

 private:
  using Clock = std::chrono::steady_clock;

  int retries_;
  int failures_ = 0;
  std::optional<Clock::time_point> deadline_;
  Clock::time_point first_failure_;
};

bool is_transient(const HttpReply& reply);

// From the hub's RateLimit header, or else from Retry-After.
std::optional<std::chrono::seconds> requested_wait(const HttpReply& reply);

}  // namespace floorline::hub
