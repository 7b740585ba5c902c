// dbias = the sum of dy's rows or pixels, in fp32

#include "kernels/bias_gradient/bias_gradient.h"
#include "kernels/cuda/column_sums.cuh"
#include "kernels/cuda/dispatch.cuh"

namespace floorline {
namespace {

using namespace cuda;

// For pixels that are evenly spaced, each on 16 bytes.
template <typename T>
struct PackTerms {
  static constexpr int kColumns = kPackSize<T>;
  const T* dy;
  int stride;

  __device__ Pack<T> operator()(int64_t pixel, int channel) const { return load_pack(dy + pixel * stride + channel); }
};

template <typename T>
struct ElementTerms {
  static constexpr int kColumns = 1;
  BiasGradient op;

  __device__ std::array<float, 1> operator()(int64_t pixel, int channel) const {
    return {load_element<T>(op.dy, pixel / op.pixels(), pixel % op.pixels() * op.dbias.width + channel)};
  }
};

void launch_in_parts(const BiasGradient& op, const LaunchContext& context) {
  with_type(op.dy.dtype, [&]<typename T>() {
    const auto sum = [&](const auto& terms) { launch_column_sums(terms, op.terms(), std::array{op.dbias}, context); };
    const int stride = op.pixels() == 1 ? op.dy.stride : op.dbias.width;
    const bool has_packs = stride * op.pixels() == op.dy.stride && stride % kPackSize<T> == 0;
    has_packs ? sum(PackTerms<T>{op.dy.row<T>(0), stride}) : sum(ElementTerms<T>{op});
  });
}

size_t parts_bytes(const BiasGradient& op, const DeviceInfo&) { return column_sums_bytes(op.terms(), op.dbias.width); }

}  // namespace

Variants<BiasGradient> BiasGradient::cuda_variants() {
  static constexpr Variant<BiasGradient> kTable[] = {
      {.name = "column_sums", .workspace_bytes = parts_bytes, .launch = launch_in_parts}};
  return kTable;
}

}  // namespace floorline
