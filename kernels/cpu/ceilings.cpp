// The fastest that all threads together were seen to multiply and add in registers, and to read from memory.

#include "kernels/cpu/ceilings.h"

#include <array>
#include <chrono>
#include <cstring>

#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/ceilings.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

// Returns the operations done.
template <typename Weight>
double multiply_in_place(int steps) {
  const Vector a = splat(0x1.02p-10F), b = splat(0x1.04p-10F);  // As pairs too, these are small and normal.
  Vector sums[kTileSums];
#pragma GCC unroll 24
  for (int i = 0; i < kTileSums; ++i) sums[i] = splat(static_cast<float>(steps + i));
  for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 24
    for (Vector& sum : sums) {
      if constexpr (kIsPair<Weight>) {
        add_pair_products(sum, a, b);
      } else {
        sum = hn::MulAdd(sum, splat(-0.9999F), splat(0.37F));
      }
    }
  }
#pragma GCC unroll 24
  for (int i = 1; i < kTileSums; ++i) sums[0] = hn::Add(sums[0], sums[i]);
  [[maybe_unused]] const volatile float kept = sum_of_lanes(sums[0]);
  return (kIsPair<Weight> ? 4.0 : 2.0) * steps * kTileSums * kLanes;
}

// About 2 ms of it.
double multiply_add(Bf16Unit unit) {
  constexpr int kVectorSteps = 1'000'000, kAmxSteps = 100'000;
  if (unit == Bf16Unit::kAmx) return AmxUnit().multiply_in_place(kAmxSteps);
  return unit == Bf16Unit::kOff ? multiply_in_place<float>(kVectorSteps) : multiply_in_place<Bf16Pair>(kVectorSteps);
}

template <int kStreams>
void read_in_streams(const float* values, size_t count) {
  const size_t length = count / kStreams;
  Vector sum = splat(0);
  for (size_t i = 0; i < length; i += kPanelWidth) {
    Vector lines = splat(0);
#pragma GCC unroll 8
    for (int stream = 0; stream < kStreams; ++stream) {
      if (kStreams > 4) __builtin_prefetch(values + stream * length + i + 8 * kPanelWidth);
      lines = hn::Add(lines, load(values + stream * length + i));
    }
    sum = hn::Add(sum, lines);
  }
  [[maybe_unused]] const volatile float kept = sum_of_lanes(sum);
}

// Some processors serve one stream fastest, and others keep more requests in flight with several.
void read_all(const float* values, size_t count, int attempt) {
  std::array{read_in_streams<1>, read_in_streams<4>, read_in_streams<8>}[attempt % 3](values, count);
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline::cpu {
namespace {

HWY_EXPORT(target_name);
HWY_EXPORT(multiply_add);
HWY_EXPORT(read_all);

template <typename Work>
double least_seconds(int tries, const Work& work) {
  std::chrono::duration<double> least = std::chrono::hours(1);
  for (int i = 0; i < tries; ++i) {
    const auto start = std::chrono::steady_clock::now();
    work();
    least = std::min<std::chrono::duration<double>>(least, std::chrono::steady_clock::now() - start);
  }
  return least.count();
}

double flops_per_second(int threads, Bf16Unit unit) {
  const double flops = HWY_DYNAMIC_DISPATCH(multiply_add)(unit) * threads;
  return flops / least_seconds(25, [&] {
           parallel_for(threads, threads, [&](int, int) { HWY_DYNAMIC_DISPATCH(multiply_add)(unit); });
         });
}

double bytes_per_second(const Device& device) {
  // Several times the cache, yet no more than a small model takes, so that it does not set the process's peak.
  constexpr size_t kTaskBytes = 1 << 20;
  const int tasks = std::clamp<int64_t>(4 * device.info().cache_bytes / kTaskBytes, 128, 256);
  const Buffer buffer = device.allocate(tasks * kTaskBytes);
  const auto part = [&](int task) { return reinterpret_cast<float*>(buffer.get() + task * kTaskBytes); };
  const int threads = device.info().threads;
  parallel_for(threads, tasks, [&](int task, int) { std::memset(part(task), 0x3C, kTaskBytes); });
  int attempt = 0;
  return tasks * kTaskBytes / least_seconds(30, [&] {
           ++attempt;
           parallel_for(threads, tasks, [&](int task, int) {
             HWY_DYNAMIC_DISPATCH(read_all)(part(task), kTaskBytes / sizeof(float), attempt);
           });
         });
}

}  // namespace

// Some of a bf16 model's products stay in fp32, which on some processors is no slower.
Ceilings measure_ceilings(const Device& device, Precision precision) {
  const DeviceInfo& info = device.info();
  double flops = flops_per_second(info.threads, Bf16Unit::kOff);
  if (precision == Precision::kBf16 && info.bf16_unit != Bf16Unit::kOff)
    flops = std::max(flops, flops_per_second(info.threads, info.bf16_unit));
  return {.flops_per_second = flops, .bytes_per_second = bytes_per_second(device)};
}

std::string instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace floorline::cpu
#endif
