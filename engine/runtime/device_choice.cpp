#include "engine/runtime/device_choice.h"

#include <charconv>

#include "base/error.h"

namespace floorline {

std::optional<DeviceChoice> DeviceChoice::parse(std::string_view word) {
  constexpr std::string_view kNumbered = "cuda:";
  const std::string name = plain_word(word);
  if (name == "auto") return DeviceChoice{};
  if (name == "cpu") return DeviceChoice{DeviceKind::kCpu};
  DeviceChoice choice{DeviceKind::kCuda};
  if (name == "cuda") return choice;
  if (!name.starts_with(kNumbered)) return std::nullopt;
  const char* const end = name.data() + name.size();
  const auto [rest, error] = std::from_chars(name.data() + kNumbered.size(), end, choice.gpu);
  return error == std::errc() && rest == end && choice.gpu >= 0 ? std::optional(choice) : std::nullopt;
}

ChosenDevice choose_device(const DeviceChoice& choice, int threads) {
  if (choice.kind == DeviceKind::kCpu) return {open_cpu(threads)};
  try {
    return {open_cuda(choice.gpu)};
  } catch (const Error& error) {
    if (choice.kind) throw;
    return {open_cpu(threads), error.what(), error.kind() != ErrorKind::kNoGpu};
  }
}

// The emulator's small GPU can play PDL, but does only if asked, so that its default plan is a real 8.6's.
// CUDA graphs can hold it from CUDA 12.3 on.
KernelOptions kernel_options_for(Pdl pdl, const DeviceInfo& device) {
  if (pdl == Pdl::kAuto)
    return {.overlaps = device.has_dependent_launch && device.compute_capability >= 90 && device.cuda_version >= 12030};
  if (pdl == Pdl::kOn) check_dependent_launch(device);
  return {.overlaps = pdl == Pdl::kOn};
}

}  // namespace floorline
