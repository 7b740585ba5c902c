#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "kernels/registry/kernel.h"
#include "kernels/workbench/seeded_op.h"

namespace floorline {

// One kernel on a copy of a seeded op in a device's memory, away from any model. Each input has an allocation of
// exactly its size, where a sanitizer sees any read past it. The outputs and the workspace lie between guard bands.
// A plugin in the emulator, which checks its every access, gets no byte that plugin.h does not promise it.
class Harness {
 public:
  // Throws if the device has too little memory. All three must outlive the harness.
  Harness(const SeededOp& seeded, const Kernel& kernel, const Device& device);

  // Prepares the kernel, runs it and waits. Throws if any of that fails. The workspace starts as NaN, and so do the
  // outputs the first time.
  void run(KernelOptions options = {});

  // These prepare for another run.
  void load(const SeededOp& seeded);  // Other values of the same op, at the same addresses.
  void poison_outputs();
  void spoil_outputs();      // With a wrong number.
  void spoil_one_element();  // In the middle of the first output.

  const Op& op() const { return op_; }  // In the device's memory.

  // One of that op's operands, or some rows of it, dense.
  std::vector<float> read(const Operand& operand) { return read(operand, 0, operand.rows); }
  std::vector<float> read(const Operand& operand, int first, int count);

  // Shows each of its rows as stored, without the padding. The bytes last only for that call.
  void for_each_row(const Operand& operand, const std::function<void(int row, std::span<const std::byte>)>& show);

  bool outputs_are_spoilt();
  bool guards_intact();
  bool inputs_intact();  // All but the updated one, and the padding that a gradient may clear.

 private:
  struct Guarded {
    Buffer memory;
    std::byte* data = nullptr;
    size_t bytes = 0;
  };

  size_t input_bytes(size_t index) const;
  Guarded allocate_guarded(size_t bytes) const;
  std::vector<std::byte> download(const std::byte* from, size_t bytes);

  // In pieces of whole rows that fit in a cache, since fresh memory for a large operand takes longer than the copy.
  void download_in_pieces(const std::byte* from, size_t bytes, size_t bytes_in_row,
                          const std::function<void(size_t offset, std::span<std::byte>)>& use);

  const SeededOp* seeded_;
  const Kernel& kernel_;
  const Device& device_;
  bool is_exact_;
  size_t guard_bytes_;
  Op op_;
  std::vector<Buffer> inputs_;
  std::vector<Guarded> written_;  // The outputs, and then the workspace.
  std::unique_ptr<Stream> stream_;
};

}  // namespace floorline
