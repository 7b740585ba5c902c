#pragma once

#include "base/names.h"
#include "kernels/device.h"

namespace floorline::cpu {

inline constexpr Names<Bf16Unit, 3> kBf16UnitNames{
    {{"off", Bf16Unit::kOff}, {"avx512", Bf16Unit::kAvx512}, {"amx", Bf16Unit::kAmx}}};

// Whether this process may use the unit's instructions. For AMX, this asks Linux for leave.
bool can_use(Bf16Unit unit);

std::string bf16_unit_asked_for();  // FLOORLINE_BF16, or nothing.

// The one that it names, or else the fastest. Throws if it names one that cannot be used.
Bf16Unit choose_bf16_unit();

}  // namespace floorline::cpu
