#include "kernels/cpu/bf16_unit.h"

#include <fmt/ranges.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/environment_variables.h"
#include "base/error.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace floorline::cpu {
namespace {

#ifdef __x86_64__
bool has_avx512_bf16() { return __builtin_cpu_supports("avx512bf16"); }

// Some virtual machines announce AMX and have no tiles.
bool has_amx_tiles() {
  constexpr unsigned kAmxBf16 = 1U << 22, kAmxTile = 1U << 24, kEightTilesOf64Bytes = 8 << 16 | 64, kRows = 16;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && edx & kAmxBf16 && edx & kAmxTile &&
         __get_cpuid_count(0x1D, 1, &eax, &ebx, &ecx, &edx) && ebx == kEightTilesOf64Bytes && (ecx & 0xFFFF) == kRows;
}

// Tiles make a thread's saved state 8 KB larger, so Linux lets only a process that has asked use them.
bool has_amx() {
  constexpr int kRequestPermission = 0x1023, kTileData = 18;  // ARCH_REQ_XCOMP_PERM and XFEATURE_XTILEDATA.
  return has_amx_tiles() && syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}
#else
bool has_avx512_bf16() { return false; }
bool has_amx() { return false; }
#endif

}  // namespace

// Beside AMX, AVX-512 does the rounding and the products of one row.
bool can_use(Bf16Unit unit) {
  return unit == Bf16Unit::kOff || (has_avx512_bf16() && (unit == Bf16Unit::kAvx512 || has_amx()));
}

std::string bf16_unit_asked_for() { return plain_word(first_set({"FLOORLINE_BF16"})); }

Bf16Unit choose_bf16_unit() {
  const std::string asked = bf16_unit_asked_for();
  if (asked.empty())
    return can_use(Bf16Unit::kAmx) ? Bf16Unit::kAmx : can_use(Bf16Unit::kAvx512) ? Bf16Unit::kAvx512 : Bf16Unit::kOff;
  const std::optional<Bf16Unit> unit = value_in(kBf16UnitNames, asked);
  if (!unit)
    fail("FLOORLINE_BF16: expected one of {}, found \"{}\".", fmt::join(names_of(kBf16UnitNames), ", "), asked);
  if (!can_use(*unit))
    fail("FLOORLINE_BF16: this processor has no bf16 instructions of {}, or Linux withholds them. Unset it.", asked);
  return *unit;
}

}  // namespace floorline::cpu
