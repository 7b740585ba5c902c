#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kernels/registry/kernel.h"

namespace floorline {

// Shapes of an op that are near enough for the times taken at one to rank the kernels at another. They differ only in
// the sizes that a batch decides, and those round up to the same powers of two: 9 to 16 rows, 17 to 32, and so on.
// Variants' limits lie on those edges. Attention with and without a mask shares a bucket.
struct Bucket {
  std::string name;
  double batch_volume = 1;  // Of the shape itself: the product of those sizes.
};

Bucket bucket_of(const Op& op);

// From the shape_key() of an op of this kind, as a file has it. None if it is no such thing.
std::optional<Bucket> bucket_of(const Op& kind, std::string_view key);

// cuDNN's attention, which takes about a second over each shape in each process. A batch's shape is seldom worth that.
bool compiles_for_each_shape(const Op& op, const Kernel& kernel);

// Whether a time taken elsewhere in the op's bucket says anything of the kernel. A library lists other algorithms for
// each shape, so of its candidates only its best guess carries over.
bool carries_over(const Op& op, const Kernel& kernel);

}  // namespace floorline
