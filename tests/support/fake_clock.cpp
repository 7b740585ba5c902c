#include "tests/support/fake_clock.h"

#include <ctime>

namespace floorline::test {
namespace {

thread_local FakeClock* fake_clock = nullptr;

}  // namespace

FakeClock::FakeClock() { fake_clock = this; }
FakeClock::~FakeClock() { fake_clock = nullptr; }

void FakeClock::sleep(std::chrono::nanoseconds time) {
  now_ += time;
  sleeps_seconds_.push_back(std::chrono::duration<double>(time).count());
}

std::chrono::steady_clock::time_point real_now() __asm__("__real__ZNSt6chrono3_V212steady_clock3nowEv");
std::chrono::steady_clock::time_point wrapped_now() __asm__("__wrap__ZNSt6chrono3_V212steady_clock3nowEv");
int real_nanosleep(const timespec* time, timespec* left) __asm__("__real_nanosleep");
int wrapped_nanosleep(const timespec* time, timespec* left) __asm__("__wrap_nanosleep");

std::chrono::steady_clock::time_point wrapped_now() { return fake_clock ? fake_clock->now() : real_now(); }

int wrapped_nanosleep(const timespec* time, timespec* left) {
  if (!fake_clock) return real_nanosleep(time, left);
  fake_clock->sleep(std::chrono::seconds(time->tv_sec) + std::chrono::nanoseconds(time->tv_nsec));
  return 0;
}

}  // namespace floorline::test
