#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "kernels/activation/activation.h"
#include "kernels/activation_gradient/activation_gradient.h"
#include "kernels/attention/attention.h"
#include "kernels/attention_gradient/attention_gradient.h"
#include "kernels/batch_norm/batch_norm.h"
#include "kernels/batch_norm_gradient/batch_norm_gradient.h"
#include "kernels/beam_step/beam_step.h"
#include "kernels/bias_gradient/bias_gradient.h"
#include "kernels/cache_write/cache_write.h"
#include "kernels/cached_attention/cached_attention.h"
#include "kernels/choose/choose.h"
#include "kernels/conv/conv.h"
#include "kernels/conv_block/conv_block.h"
#include "kernels/conv_weight_gradient/conv_weight_gradient.h"
#include "kernels/dropout/dropout.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/embedding/embedding.h"
#include "kernels/extend/extend.h"
#include "kernels/gated_linear/gated_linear.h"
#include "kernels/gather/gather.h"
#include "kernels/layer_norm/layer_norm.h"
#include "kernels/layer_norm_gradient/layer_norm_gradient.h"
#include "kernels/linear/linear.h"
#include "kernels/linear_gradient/linear_gradient.h"
#include "kernels/linear_norm/linear_norm.h"
#include "kernels/linear_softmax/linear_softmax.h"
#include "kernels/logit_filter/logit_filter.h"
#include "kernels/logit_rules/logit_rules.h"
#include "kernels/loss/loss.h"
#include "kernels/loss_gradient/loss_gradient.h"
#include "kernels/max_pool/max_pool.h"
#include "kernels/max_pool_gradient/max_pool_gradient.h"
#include "kernels/norm_linear/norm_linear.h"
#include "kernels/normalize/normalize.h"
#include "kernels/pool/pool.h"
#include "kernels/rms_linear/rms_linear.h"
#include "kernels/rms_norm/rms_norm.h"
#include "kernels/rotary/rotary.h"
#include "kernels/rotary_angles/rotary_angles.h"
#include "kernels/scatter_add/scatter_add.h"
#include "kernels/softmax/softmax.h"
#include "kernels/softmax_gradient/softmax_gradient.h"
#include "kernels/span_loss/span_loss.h"

namespace floorline {

// The list of ops. Each is a struct of operands and settings, with the members that contract/concept.h asks for. The
// same struct is a graph's node, a plan's step and a kernel's argument: it gains sizes when it is planned, and
// addresses when it is bound.
using Op =
    std::variant<Activation, Add, Attention, BatchNorm, BeamStep, CacheWrite, CachedAttention, Choose, Conv, ConvBlock,
                 Dropout, Embedding, Extend, GatedLinear, Gather, LayerNorm, Linear, LinearNorm, LinearSoftmax,
                 LogitFilter, LogitRules, Loss, MaxPool, Multiply, NormLinear, Normalize, Pool, RmsGatedLinear,
                 RmsLinear, RmsNorm, Rotary, RotaryAngles, Softmax, SpanLoss, ActivationGradient, AttentionGradient,
                 BatchNormGradient, BiasGradient, ConvWeightGradient, LayerNormGradient, LinearInputGradient,
                 LinearWeightGradient, LossGradient, MaxPoolGradient, ScatterAdd, SoftmaxGradient, SpanLossGradient>;

// A composite op is a chain of others in one kernel, each taking the result of the one before it as its x. Its
// reference is theirs. No model is written with one: a plan takes it in their place where it is asked for, or timed
// faster.
template <typename Typed>
concept Composite = requires(Typed op) { op.parts(); };

std::vector<Op> parts_of(const Op& op);  // None, unless it is composite.

// Calls visit(typed) for each part of a composite op, or else for the op itself.
template <typename Visit>
void for_each_part(Op& op, const Visit& visit) {
  std::visit(
      [&]<typename Typed>(Typed& typed) {
        if constexpr (Composite<Typed>) {
          std::apply([&](auto&... parts) { (visit(parts), ...); }, typed.parts());
        } else {
          visit(typed);
        }
      },
      op);
}

std::vector<Op> one_of_each_op();
std::optional<Op> op_named(std::string_view name);
std::string list_op_names();  // For a message.

std::string_view name_of(const Op& op);

int64_t flops_of(const Op& op, const PairCounter& pairs);
Bytes bytes_of(const Op& op, const PairCounter& pairs);

// The operands that are present.
std::vector<Operand*> inputs(Op& op);
std::vector<Operand*> outputs(Op& op);
std::vector<Operand*> operands(Op& op);
std::vector<Operand> inputs(const Op& op);
std::vector<Operand> outputs(const Op& op);

// The op itself if it is attention, or the one that it is the gradient of. Else null.
const Attention* attention_in(const Op& op);

bool allows_tf32(const Op& op);

CheckHints check_hints(const Op& op);

// The input that the op also writes to, which most ops leave out.
Operand updated_input(const Op& op);

// "linear(F16 16x768, F16 3072x768, F16 1x3072) -> F16 16x3072"
std::string describe(const Op& op);

}  // namespace floorline
