#pragma once

#include <functional>
#include <memory>

#include "kernels/device.h"

namespace floorline::test {

using WithCpu = std::function<void(const std::shared_ptr<const Device>& cpu)>;

// With each instruction set that the kernels were compiled for and this machine has, and no unit for bf16.
void for_each_instruction_set(const WithCpu& action, int threads = 2);

// With AVX-512 BF16, or its spelling in each other instruction set, and with AMX, which is emulated if need be.
void for_each_bf16_unit(const WithCpu& action, int threads = 2);

}  // namespace floorline::test
