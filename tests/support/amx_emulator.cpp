// The encodings, and what each instruction does and refuses, follow Intel's Software Developer's Manual, volume 2.

#include "tests/support/amx_emulator.h"

#include <ucontext.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "kernels/cpu/bf16_unit.h"

namespace floorline::test {

#ifdef __x86_64__
namespace {

struct TileRegister {
  int rows;
  int row_bytes;
  uint32_t words[16][16];
};

thread_local TileRegister tile_registers[8];
thread_local uint8_t tile_configuration[64];

void require(bool holds, const char* fault) {
  if (holds) return;
  std::fprintf(stderr, "AMX: %s\n", fault);
  std::abort();
}

TileRegister& configured(int number) {
  require(number < 8 && tile_registers[number].rows > 0, "a tile is not configured");
  return tile_registers[number];
}

void configure_tiles(const uint8_t* bytes) {
  std::ranges::fill(tile_registers, TileRegister{});
  std::ranges::fill(tile_configuration, 0);
  if (bytes[0] == 0) return;
  std::ranges::copy_n(bytes, 64, tile_configuration);
  const auto are_zero = [&](int begin, int end) { return std::count(bytes + begin, bytes + end, 0) == end - begin; };
  require(bytes[0] == 1 && are_zero(1, 16) && are_zero(32, 48) && are_zero(56, 64), "a reserved byte is set");
  for (int i = 0; i < 8; ++i) {
    const int rows = bytes[48 + i], row_bytes = bytes[16 + 2 * i] | bytes[17 + 2 * i] << 8;
    require(rows <= 16 && row_bytes <= 64 && row_bytes % 4 == 0 && (rows == 0) == (row_bytes == 0), "a bad tile shape");
    tile_registers[i] = {rows, row_bytes, {}};
  }
}

float flushed(float value) { return std::abs(value) < 0x1p-126F ? 0 : value; }
float half_of(uint32_t pair, int half) { return flushed(std::bit_cast<float>(half ? pair & 0xFFFF0000 : pair << 16)); }

// The pairs' first and second products are summed apart.
void multiply_tiles(TileRegister& sums, const TileRegister& left, const TileRegister& right) {
  require(&sums != &left && &sums != &right && &left != &right, "a product names a tile twice");
  require(sums.rows == left.rows && sums.row_bytes == right.row_bytes && left.row_bytes == 4 * right.rows,
          "a product's shapes disagree");
  for (int row = 0; row < sums.rows; ++row) {
    float halves[2][16] = {};
    for (int k = 0; k < right.rows; ++k)
      for (int half = 0; half < 2; ++half)
        for (int column = 0; column < 16; ++column)
          halves[half][column] += half_of(left.words[row][k], half) * half_of(right.words[k][column], half);
    for (int column = 0; column < sums.row_bytes / 4; ++column) {
      uint32_t& sum = sums.words[row][column];
      sum = std::bit_cast<uint32_t>(flushed(std::bit_cast<float>(sum) + (halves[0][column] + halves[1][column])));
    }
  }
}

// One instruction with a three-byte VEX prefix.
struct Instruction {
  enum Prefix { kNone, k66, kF3, kF2 };

  Instruction(const uint8_t* bytes, const greg_t* registers)
      : prefix(bytes[2] & 3),
        opcode(bytes[3]),
        first(bytes[4] >> 3 & 7),
        second(bytes[4] & 7),
        third(~bytes[2] >> 3 & 15),
        has_memory(bytes[4] < 0xC0) {
    require(bytes[0] == 0xC4 && (bytes[1] & 0x9F) == 0x82 && (bytes[2] & 0x84) == 0, "another illegal instruction");
    if (!has_memory) return;
    constexpr int kPlaces[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                               REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    const int mode = bytes[4] >> 6;
    int base = second;
    if (second == 4) {
      const int scaled = bytes[length++], index = (scaled >> 3 & 7) | (~bytes[1] >> 3 & 8);
      if (index != 4) stride = registers[kPlaces[index]] << (scaled >> 6);
      base = scaled & 7;
    }
    require(mode > 0 || base != 5, "an address without a base");
    int32_t displacement = mode == 1 ? bytes[length] - (bytes[length] >> 7 << 8) : 0;
    if (mode == 2) std::memcpy(&displacement, bytes + length, sizeof displacement);
    length += mode * mode;
    address = std::bit_cast<uint8_t*>(registers[kPlaces[base | (~bytes[1] >> 2 & 8)]] + displacement);
  }

  bool is(int its_prefix, int its_opcode, bool with_memory) const {
    return prefix == its_prefix && opcode == its_opcode && has_memory == with_memory;
  }

  int prefix, opcode;
  int first, second, third;  // Tiles, in Intel's order.
  bool has_memory;
  uint8_t* address = nullptr;
  int64_t stride = 0;
  int length = 5;
};

void execute(const Instruction& it) {
  using enum Instruction::Prefix;
  if (it.is(kNone, 0x49, true)) return configure_tiles(it.address + it.stride);
  if (it.is(k66, 0x49, true)) return std::ranges::copy(tile_configuration, it.address + it.stride), void();
  TileRegister& tile = configured(it.first);
  if (it.is(kF2, 0x49, false)) {
    std::memset(tile.words, 0, sizeof tile.words);
  } else if (it.is(kF2, 0x4B, true)) {
    for (int row = 0; row < tile.rows; ++row)
      std::memcpy(tile.words[row], it.address + row * it.stride, tile.row_bytes);
  } else if (it.is(kF3, 0x4B, true)) {
    for (int row = 0; row < tile.rows; ++row)
      std::memcpy(it.address + row * it.stride, tile.words[row], tile.row_bytes);
  } else {
    require(it.is(kF3, 0x5C, false), "another illegal instruction");
    multiply_tiles(tile, configured(it.second), configured(it.third));
  }
}

void on_illegal_instruction(int, siginfo_t*, void* context) {
  greg_t* const registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const Instruction instruction(std::bit_cast<const uint8_t*>(registers[REG_RIP]), registers);
  execute(instruction);
  registers[REG_RIP] += instruction.length;
}

bool has_tile_state() {
  if (!__builtin_cpu_supports("avx")) return false;
  uint32_t low = 0, high = 0;
  asm("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low >> 17 & 1;
}

}  // namespace

std::vector<Bf16Unit> testable_bf16_units() {
  if (cpu::can_use(Bf16Unit::kAmx)) return {Bf16Unit::kAvx512, Bf16Unit::kAmx};
  if (has_tile_state()) return {Bf16Unit::kAvx512};  // Linux withholds the tiles, so only some instructions would trap.
  struct sigaction action = {};
  action.sa_sigaction = on_illegal_instruction;
  action.sa_flags = SA_SIGINFO;
  require(sigaction(SIGILL, &action, nullptr) == 0, "no signal handler");
  return {Bf16Unit::kAvx512, Bf16Unit::kAmx};
}
#else
std::vector<Bf16Unit> testable_bf16_units() { return {Bf16Unit::kAvx512}; }
#endif

}  // namespace floorline::test
