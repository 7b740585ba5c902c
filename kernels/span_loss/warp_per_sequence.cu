// The loss of answer spans, and its gradient
// Mapping:  a warp takes the softmax down one column of a sequence. For the loss, one block's warps share the
// sequences. Numerics: fp32 inside.

#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/mapping.cuh"
#include "kernels/softmax/running_softmax.cuh"
#include "kernels/span_loss/span_loss.h"

namespace floorline {
namespace {

using namespace cuda;

template <typename T>
__device__ RunningSoftmax softmax_of_tokens(const Spans& spans, int sequence, int end) {
  RunningSoftmax softmax;
  for (int token = spans.starts.index(sequence) + threadIdx.x % kWarpSize; token <= spans.last_tokens.index(sequence);
       token += kWarpSize) {
    const float logit = load_element<T>(spans.logits, token, end);
    softmax.raise_to(logit);
    softmax.add(logit);
  }
  softmax.combine_over<kWarpSize>();
  return softmax;
}

template <typename T>
__global__ void span_loss_warp_per_sequence(SpanLoss op) {
  const Spans& spans = op.spans;
  float loss = 0;
  for (int end = 0; end < Spans::kEnds; ++end) {
    float sum = 0;
    for (int sequence = threadIdx.x / kWarpSize; sequence < spans.labels.rows; sequence += kRowBlockSize / kWarpSize) {
      const int label = spans.label(sequence, end);
      if (label == Loss::kIgnoredLabel) continue;
      const RunningSoftmax softmax = softmax_of_tokens<T>(spans, sequence, end);
      sum += logf(softmax.total) +
             (softmax.largest - load_element<T>(spans.logits, spans.starts.index(sequence) + label, end));
    }
    loss += sum_over<kRowBlockSize>(threadIdx.x % kWarpSize == 0 ? sum : 0) * spans.share(end);
  }
  if (threadIdx.x == 0) *op.y.row<float>(0) = loss;
}

template <typename T>
__global__ void span_loss_gradient_warp_per_sequence(SpanLossGradient op) {
  const Spans& spans = op.spans;
  const int sequence = blockIdx.x, end = threadIdx.y;
  const int label = spans.label(sequence, end), first = spans.starts.index(sequence);
  const RunningSoftmax softmax = softmax_of_tokens<T>(spans, sequence, end);
  const float share = spans.share(end);
  for (int token = first + threadIdx.x; token < spans.starts.index(sequence + 1); token += kWarpSize) {
    const bool counts = label != Loss::kIgnoredLabel && token <= spans.last_tokens.index(sequence);
    const float chance = softmax.weight(load_element<T>(spans.logits, token, end)) / softmax.total;
    store_element<T>(op.dlogits, token, end, counts ? share * (chance - (token == first + label)) : 0);
  }
}

void launch_warp_per_sequence(const SpanLoss& op, const LaunchContext& context) {
  with_type(op.spans.logits.dtype, [&]<typename T>() {
    launch(span_loss_warp_per_sequence<T>, {.grid = dim3(1), .block = dim3(kRowBlockSize)}, context, op);
  });
}

void launch_warp_per_sequence(const SpanLossGradient& op, const LaunchContext& context) {
  const LaunchShape shape{.grid = dim3(op.spans.labels.rows), .block = dim3(kWarpSize, Spans::kEnds)};
  with_type(op.dlogits.dtype,
            [&]<typename T>() { launch(span_loss_gradient_warp_per_sequence<T>, shape, context, op); });
}

}  // namespace

Variants<SpanLoss> SpanLoss::cuda_variants() {
  static constexpr Variant<SpanLoss> kTable[] = {{.name = "warp_per_sequence", .launch = launch_warp_per_sequence}};
  return kTable;
}

Variants<SpanLossGradient> SpanLossGradient::cuda_variants() {
  static constexpr Variant<SpanLossGradient> kTable[] = {
      {.name = "warp_per_sequence", .launch = launch_warp_per_sequence}};
  return kTable;
}

}  // namespace floorline
