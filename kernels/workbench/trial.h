#pragma once

#include <memory>
#include <vector>

#include "kernels/kernel.h"
#include "kernels/workbench/seeded_op.h"

namespace floorline {

// One kernel on a copy of a seeded op in a device's memory, away from any model. Each input has an allocation of
// exactly its size, where a sanitizer sees any read past it. The outputs and the workspace lie between guard bands.
class Trial {
 public:
  // Throws if the device has too little memory. All three must outlive the trial.
  Trial(const SeededOp& seeded, const Kernel& kernel, const Device& device);

  // Prepares the kernel, runs it and waits. Throws if any of that fails. The outputs and the workspace start as NaN.
  void run(bool overlaps = false);

  const Op& op() const { return op_; }  // In the device's memory.

  // One of that op's operands, or some rows of it, dense.
  std::vector<float> read(const Operand& operand) { return read(operand, 0, operand.rows); }
  std::vector<float> read(const Operand& operand, int first, int count);

  bool guards_intact();
  bool inputs_intact();  // All but the updated one, and the padding that a gradient may clear.

 private:
  struct Guarded {
    Buffer memory;
    size_t bytes = 0;

    std::byte* data() const;
  };

  std::byte* allocate_guarded(size_t bytes);
  std::vector<std::byte> download(const std::byte* from, size_t bytes);

  const SeededOp& seeded_;
  const Kernel& kernel_;
  const Device& device_;
  Op op_;
  std::vector<Buffer> inputs_;
  std::vector<Guarded> written_;
  std::byte* workspace_ = nullptr;
  std::unique_ptr<Stream> stream_;
};

}  // namespace floorline
