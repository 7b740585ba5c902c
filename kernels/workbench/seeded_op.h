#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "kernels/registry/op.h"

namespace floorline {

// Every byte of memory that holds no value. Repeated, it is NaN in fp32, fp16 and bf16.
inline constexpr std::byte kPoison{0xFF};

// Which of many sets of seeded values an op gets.
struct Draw {
  uint32_t activations = 0;
  uint32_t weights = 0;
  bool is_nudged = false;  // One element of each real input differs from that set's.

  bool operator==(const Draw&) const = default;
};

// An op with inputs of its own in host memory, the same on every run. They keep the op's contract and promise no more:
// indices are in range, sequences are ragged, weights are padded with zeros, and all other padding is NaN.
// The op's seeded_inputs() says what each holds.
class SeededOp {
 public:
  static constexpr int64_t kAllElements = std::numeric_limits<int64_t>::max();

  struct Input {
    bool is_weight = false;
    int period = 0;          // After this many rows, they repeat.
    size_t offset = 0;       // Where the operand starts in its memory: past 0 if it is a later run of columns.
    size_t value_bytes = 0;  // `block` repeats to fill this many,
    size_t bytes = 0;        // and zeros follow up to this many.
    std::vector<std::byte> block;
  };

  // A product's weight gets `weight_layout`. A matrix of more than `block_elements` repeats its first rows, and
  // only those are kept, so a large op is quick to make but not fit for reference().
  SeededOp(const Op& shapes, Layout weight_layout, int64_t block_elements = kAllElements, Draw draw = {});
  SeededOp(const SeededOp&) = delete;
  SeededOp& operator=(const SeededOp&) = delete;

  const Op& op() const { return op_; }                          // Its outputs have no memory.
  const std::vector<Input>& inputs() const { return inputs_; }  // In the order of inputs(op()).

 private:
  Op op_;
  std::vector<Input> inputs_;
};

// The memory that one of an op's outputs needs, with its padding.
size_t output_bytes(const Op& op, const Operand& output);

// Queues the copies that fill `input.bytes` of a device's memory, or `most_bytes` if that is less.
void upload(const SeededOp::Input& input, std::byte* to, Stream& stream, size_t most_bytes = SIZE_MAX);

// The seeded op, bound to a device's memory, as `prepare` gets it from a plan.
Op with_only_weights_bound(Op bound, const SeededOp& seeded);

// Overwrites one element of an operand in host memory, be it a real number or an index.
void set_value(const Operand& operand, int64_t row, int64_t column, double value);

}  // namespace floorline
