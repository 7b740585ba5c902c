// dx, dgamma and dbeta of a batch norm
// Mapping:  the parameters' gradients are sums down the channels of all pixels, and dx is stored on the way.
// Numerics: fp32 inside.

#include "kernels/batch_norm_gradient/batch_norm_gradient.h"
#include "kernels/cuda/column_sums.cuh"
#include "kernels/cuda/dispatch.cuh"

namespace floorline {
namespace {

using namespace cuda;

template <typename T>
struct BatchNormTerms {
  static constexpr int kColumns = 1;
  BatchNormGradient op;

  __device__ std::array<float, 2> operator()(int64_t pixel, int channel) const {
    const int64_t image = pixel / op.pixels();
    const int column = pixel % op.pixels() * op.image.channels + channel;
    const float dy = load_element<T>(op.dy, image, column);
    const float scaled = dy * rsqrtf(load_element<T>(op.variance, 0, channel) + op.epsilon);
    store_element<T>(op.dx, image, column, scaled * load_element<T>(op.gamma, 0, channel));
    return {scaled * (load_element<T>(op.x, image, column) - load_element<T>(op.mean, 0, channel)), dy};
  }
};

void launch_in_parts(const BatchNormGradient& op, const LaunchContext& context) {
  with_type(op.dx.dtype, [&]<typename T>() {
    launch_column_sums(BatchNormTerms<T>{op}, op.terms(), std::array{op.dgamma, op.dbeta}, context);
  });
}

size_t parts_bytes(const BatchNormGradient& op, const DeviceInfo&) {
  return column_sums_bytes(op.terms(), 2 * op.image.channels);
}

}  // namespace

Variants<BatchNormGradient> BatchNormGradient::cuda_variants() {
  static constexpr Variant<BatchNormGradient> kTable[] = {
      {.name = "column_sums", .workspace_bytes = parts_bytes, .launch = launch_in_parts}};
  return kTable;
}

}  // namespace floorline
