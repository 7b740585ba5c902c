// The kernels are the linear layer's own, and gate a tile's sums while those are in the first-level cache.

#include "kernels/gated_linear/cpu_gemm.h"

namespace floorline {

Variants<GatedLinear> GatedLinear::cpu_variants() {
  static constexpr Variant<GatedLinear> kTable[] = {cpu::kStreams<GatedLinear>, cpu::kPacked<GatedLinear>};
  return kTable;
}

}  // namespace floorline
