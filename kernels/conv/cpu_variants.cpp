#include "kernels/conv/cpu_variants.h"

namespace floorline {

Variants<Conv> Conv::cpu_variants() {
  static const Variant<Conv> kTable[] = {cpu::kConvDirectBf16, cpu::kConvWinograd, cpu::kConvDirect};
  return kTable;
}

}  // namespace floorline
