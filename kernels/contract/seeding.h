#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <vector>

#include "kernels/operand.h"

namespace floorline {

// The standard's distributions differ from one library to the next, so it has its own.
class Random {
 public:
  explicit Random(uint32_t seed) : engine_(seed) {}

  int below(int limit) { return static_cast<int>(engine_() % limit); }
  double between(double low, double high) { return low + (high - low) * engine_() / std::minstd_rand::max(); }

 private:
  std::minstd_rand engine_;
};

// What one seeded input holds. By default it is an activation, spread evenly within kRange of 0.
struct Fill {
  static constexpr double kRange = 2;

  enum class Kind {
    kActivation,
    kVector,  // A bias, or a norm's scale.
    kTable,   // A weight matrix that keeps its layout.
    kMatrix,  // One that gets the layout that the variant asks for.
  };

  Kind kind = Kind::kActivation;
  double low = -kRange;
  double high = kRange;
  int first_column = 0;         // Past 0 if it is a later run of columns in a wider matrix.
  bool has_spare_rows = false;  // Up to a multiple of kRowMultiple, as a weight matrix has.
  bool fits_bf16 = false;       // So that a kernel which rounds it to bf16 is held to the bound of one that does not.
  std::vector<int> values;      // If there are any, these instead, row after row.

  static Fill weight_vector() { return {.kind = Kind::kVector}; }
  static Fill variances() { return {.kind = Kind::kVector, .low = 0.5}; }

  // Scaled so that a GEMM that sums `depth` terms gives results within about kRange.
  static Fill gemm_factor(int depth, Kind kind);

  // One index for each row. The first is the largest allowed.
  static Fill indices_below(int limit, const Operand& operand, Random& random);

  static Fill each(const Operand& operand, const std::function<int(int row, int column)>& value_at);
  static Fill row_numbers(const Operand& operand);
};

// By input. One that is not listed gets the default.
struct Fills : std::map<const Operand*, Fill> {
  using map::map;
};

// Where each sequence starts, and then where the last ends. The first is as long as it can be, and the others take
// what the tokens allow.
std::vector<int> ragged_starts(int tokens, int sequences, int longest, Random& random);

// The row of a beam that continues the same prompt as `row`.
int any_beam_beside(int row, int rows, int beams, Random& random);

}  // namespace floorline
