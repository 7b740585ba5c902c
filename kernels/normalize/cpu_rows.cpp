#include <algorithm>
#include <cmath>

#include "kernels/cpu/threads.h"
#include "kernels/normalize/normalize.h"

namespace floorline {
namespace {

void normalize_rows(const Normalize& op, const LaunchContext& context) {
  cpu::for_each_row(context.device, op.y, [&](int row) {
    const float* x = op.x.row<float>(row);
    float* y = op.y.row<float>(row);
    float squares = 0;
#pragma omp simd reduction(+ : squares)
    for (int i = 0; i < op.x.width; ++i) squares += x[i] * x[i];
    const float norm = std::max(std::sqrt(squares), Normalize::kLeastNorm);
#pragma omp simd
    for (int i = 0; i < op.x.width; ++i) y[i] = x[i] / norm;
  });
}

}  // namespace

Variants<Normalize> Normalize::cpu_variants() {
  static constexpr Variant<Normalize> kTable[] = {{.name = "rows", .launch = normalize_rows}};
  return kTable;
}

}  // namespace floorline
