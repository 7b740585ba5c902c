#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/device.h"
#include "kernels/operand.h"

namespace floorline {

// Whether a variant can run an op, and if not, what it lacks.
struct Support {
  std::string_view need;
  explicit operator bool() const { return need.empty(); }
};

constexpr Support supported() { return {}; }
constexpr Support needs(std::string_view need) { return {need}; }  // needs("a width of at most 1024")

// What a variant works out once for a plan, such as a library's descriptors. Threads share it, so it never changes.
struct Prepared {
  virtual ~Prepared() = default;
};

// The user's choices that reach every kernel. Models, checks and timings all pass this on whole.
struct KernelOptions {
  bool overlaps = false;  // Programmatic dependent launch: a kernel may start before the one ahead of it has ended.
};

struct LaunchContext {
  const DeviceInfo& device;
  void* stream = nullptr;          // The cudaStream_t.
  std::byte* workspace = nullptr;  // As many bytes as the variant asked for, aligned to kBufferAlignment.
  const Prepared* prepared = nullptr;
  int candidate = 0;
  KernelOptions options;
};

enum class Origin { kHandWritten, kLibrary, kPlugin };

// One way to run an op on one kind of device. `prepare` sees only the weights' data, and what comes before it sees
// none. `launch` neither allocates nor waits. A variant may have several candidates for an op, such as tile sizes or a
// library's algorithms. Number 0 is its own best guess, and tuning times them all.
template <typename Op>
struct Variant {
  std::string_view name;
  Origin origin = Origin::kHandWritten;
  bool is_experimental = false;          // It has yet to pass on a real GPU, so it runs only when it is asked for.
  Layout weight_layout = Layout::kRows;  // Of the weights that are matrices.
  Support (*supports)(const Op&, const DeviceInfo&) = nullptr;                                        // Null: anything.
  int (*candidates)(const Op&, const DeviceInfo&) = nullptr;                                          // Null: one.
  size_t (*workspace_bytes)(const Op&, const DeviceInfo&) = nullptr;                                  // Null: none.
  std::shared_ptr<const Prepared> (*prepare)(const Op&, const DeviceInfo&, int candidate) = nullptr;  // Null: nothing.
  void (*launch)(const Op&, const LaunchContext&) = nullptr;
  // On the CPU: the inputs that it rounds to bf16 and the outputs that it can, any of which a plan may store so.
  std::vector<Operand*> (*narrowable)(Op&, const DeviceInfo&) = nullptr;  // Null: none.
};

// An op's table for one kind of device. The first row that supports an op is its default, and the last is the
// plainest, which supports everything.
template <typename Op>
using Variants = std::span<const Variant<Op>>;

// For a variant that leaves part of its work to another op, one whose plainest variant needs no preparing or workspace.
template <typename Part>
void launch_plainest_on_gpu(const Part& part, const LaunchContext& context) {
  Part::cuda_variants().back().launch(part, context);
}

}  // namespace floorline
