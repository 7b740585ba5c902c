#pragma once

#include <chrono>
#include <vector>

namespace floorline::test {

// While one lives, its thread's steady_clock stands still, and a sleep moves it on and returns at once. The linker puts
// it in the place of both, so the code under test needs no hook.
class FakeClock {
 public:
  FakeClock();
  FakeClock(const FakeClock&) = delete;
  FakeClock& operator=(const FakeClock&) = delete;
  ~FakeClock();

  std::chrono::steady_clock::time_point now() const { return now_; }
  void sleep(std::chrono::nanoseconds time);
  const std::vector<double>& sleeps_seconds() const { return sleeps_seconds_; }

 private:
  std::chrono::steady_clock::time_point now_ = std::chrono::steady_clock::now();
  std::vector<double> sleeps_seconds_;
};

}  // namespace floorline::test
