#pragma once

// What every op must say about itself. registry/op.cpp holds each op in the list to IsOp, so one that leaves something
// out does not compile. docs/adding-an-op.md is the guide.

#include <concepts>
#include <tuple>

#include "kernels/contract/definitions.h"

namespace floorline {

// Its name in tables and on the command line, and pointers to its operands, including the optional ones.
template <typename T>
concept HasOperands = requires(T op) {
  { T::kName } -> std::convertible_to<std::string_view>;
  { op.inputs().front() } -> std::convertible_to<Operand*>;
  { op.outputs().front() } -> std::convertible_to<Operand*>;
};

// What its floor is worked out from. FLOPs are twice the multiply-adds of GEMMs and convolutions, attention's two
// included, in full even if it is causal. All other work counts none.
template <typename T>
concept HasCost = requires(const T op, const PairCounter& pairs) {
  { op.flops(pairs) } -> std::same_as<int64_t>;
  { op.bytes(pairs) } -> std::same_as<Bytes>;
};

// Its shape as text, in both directions. from_shape() gives every input and output its size and type. Tuning caches
// hold shape_text(), so it must not change.
template <typename T>
concept HasShapeText = requires(const T op, const ParsedShape& text) {
  { T::shape_form() } -> std::same_as<ShapeForm>;
  { T::from_shape(text) } -> std::same_as<T>;
  { op.shape_text() } -> std::same_as<std::string>;
};

// How to fill its inputs so that they keep its contract, for checks and timings away from any model.
template <typename T>
concept HasSeededInputs = requires(const T op, Random& random) {
  { op.seeded_inputs(random) } -> std::same_as<Fills>;
};

// Its outputs in float64, and how far a kernel may be from them. Both take inputs in host memory, and their types must
// be one of the pairs that with_bounds() accepts.
template <typename T>
concept HasReference =
    requires(const T op, std::span<const Operand> outputs) { with_bounds(reference(op), op.error_bound(), outputs); };

template <typename T>
concept HasVariants = requires {
  { T::cpu_variants() } -> std::same_as<Variants<T>>;
  { T::cuda_variants() } -> std::same_as<Variants<T>>;
};

// A part of a composite op also says by how much it magnifies an error in its x.
template <typename T>
concept IsPart = HasSeededInputs<T> && HasReference<T> && requires(const T op) {
  { op.error_gain() } -> std::same_as<ElementError>;
};

// A composite op is seeded and checked through its parts.
template <typename T>
concept HasParts = requires(T op) { []<IsPart... Parts>(std::tuple<Parts&...>) {}(op.parts()); };

template <typename T>
concept IsOp = HasOperands<T> && HasCost<T> && HasShapeText<T> && HasVariants<T> &&
               (HasParts<T> || (HasSeededInputs<T> && HasReference<T>));

// The rest is what only some ops have. One that models are written with also has output_size(), which the graph's
// builder calls.

template <typename T>
concept FitsToPlan = requires(T op, const PlanSizes& plan) { op.fit(plan); };

// A plan sets these from its precision. The second is for an op that has no weight whose type would say it.
template <typename T>
concept MayUseTf32 = requires(T op) { op.allow_tf32 = true; };

template <typename T>
concept MayUseBf16 = requires(T op) { op.allow_bf16 = true; };

// It also writes to an input. It must then say with reference_update() what that holds afterwards, and with
// update_error() how far from that each element may be.
template <typename T>
concept UpdatesInput = requires(const T op) { op.updated_input(); };

// On a GPU, most composite ops are used only once they are timed clearly faster than their parts. This one is used
// unless it is timed clearly slower.
template <typename T>
concept MergedByDefault = T::kIsMergedByDefault;

template <typename T>
concept HasCheckHints = requires(const T op) { op.check_hints(); };

}  // namespace floorline
