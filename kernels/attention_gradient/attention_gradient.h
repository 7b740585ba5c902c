#pragma once

#include "kernels/attention/attention.h"
#include "kernels/contract/declarations.h"
#include "kernels/contract/sums.h"

namespace floorline {

// The gradients of q, k and v. Nothing of the forward op is kept but its inputs: scores and noise are worked out again.
// With p the softmax and m the noise's factors: dv = (p m)ᵀ · dy, dp = m (dy · vᵀ), ds = scale p (dp - Σ p dp),
// dq = ds · k and dk = dsᵀ · q.
struct AttentionGradient {
  static constexpr std::string_view kName = "attention_gradient";
  static constexpr int kForwardPasses = 2;  // Its FLOPs: each of the forward op's two GEMMs has two gradients.

  Attention forward;  // Without its y.
  Operand dy;         // [tokens, heads * head_size]
  Operand dq;         // These three may be neighbouring columns of one matrix, as q, k and v may.
  Operand dk;
  Operand dv;

  auto inputs() {
    return std::array{&forward.q, &forward.k, &forward.v, &forward.starts, &forward.visible, &forward.key_starts, &dy};
  }
  auto outputs() { return std::array{&dq, &dk, &dv}; }

  void fit(const PlanSizes& plan);
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static AttentionGradient from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  TermError error_bound() const;

  static Variants<AttentionGradient> cpu_variants();
  static Variants<AttentionGradient> cuda_variants();
};

std::vector<Sums> reference(const AttentionGradient& op);

}  // namespace floorline
