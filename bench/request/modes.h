#pragma once

#include <array>
#include <string_view>

namespace floorline {

// A baseline. python/baselines/modes.py implements all but the last, which is a second process of floorline itself.
struct Mode {
  std::string_view name;
  bool needs_gpu = false;
  bool needs_cpu = false;
  bool needs_generation = false;
  bool is_eager = false;     // PyTorch as it comes.
  bool is_compiled = false;  // By torch.compile.
  bool trains = true;
};

inline constexpr std::array<Mode, 14> kModes{{
    {.name = "eager", .is_eager = true},
    {.name = "no-grad", .is_eager = true, .trains = false},
    {.name = "eager-attention"},
    {.name = "generate", .needs_generation = true},
    {.name = "torchscript"},
    {.name = "frozen", .trains = false},
    {.name = "compile", .is_compiled = true},
    {.name = "compile-graphs", .is_compiled = true},
    {.name = "max-autotune", .is_compiled = true},
    {.name = "cuda-graph", .needs_gpu = true},
    {.name = "onnxruntime", .trains = false},
    {.name = "onnxruntime-graph", .needs_gpu = true, .trains = false},
    {.name = "openvino", .needs_cpu = true, .trains = false},
    {.name = "floorline"},
}};

constexpr const Mode* find_mode(std::string_view name) {
  for (const Mode& mode : kModes)
    if (mode.name == name) return &mode;
  return nullptr;
}

}  // namespace floorline
