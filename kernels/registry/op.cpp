#include "kernels/registry/op.h"

#include <fmt/core.h>

#include <utility>

#include "kernels/contract/concept.h"

namespace floorline {
namespace {

// One op at a time, so that the compiler's message names it and what it lacks.
template <IsOp Typed>
constexpr bool kIsOp = true;

template <typename... Ops>
constexpr bool are_all_ops(const std::variant<Ops...>*) {
  return (kIsOp<Ops> && ...);
}
static_assert(are_all_ops(static_cast<Op*>(nullptr)));

std::vector<Operand*> present(std::span<Operand* const> slots) {
  std::vector<Operand*> found;
  for (Operand* slot : slots)
    if (*slot) found.push_back(slot);
  return found;
}

std::vector<Operand> copies(const std::vector<Operand*>& slots) {
  std::vector<Operand> found;
  found.reserve(slots.size());
  for (const Operand* slot : slots) found.push_back(*slot);
  return found;
}

std::string describe(const std::vector<Operand>& list) {
  std::string text;
  for (const Operand& operand : list)
    text += fmt::format("{}{} {}x{}", text.empty() ? "" : ", ", name_of(operand.dtype), operand.rows, operand.width);
  return text;
}

}  // namespace

std::vector<Op> one_of_each_op() {
  return []<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::vector<Op>{Op(std::in_place_index<kIndex>)...};
  }(std::make_index_sequence<std::variant_size_v<Op>>());
}

std::optional<Op> op_named(std::string_view name) {
  for (const Op& op : one_of_each_op())
    if (name_of(op) == name) return op;
  return std::nullopt;
}

std::string list_op_names() {
  std::string names;
  for (const Op& op : one_of_each_op()) names += fmt::format("{}{}", names.empty() ? "" : ", ", name_of(op));
  return names;
}

std::vector<Op> parts_of(const Op& op) {
  std::vector<Op> parts;
  Op copy = op;
  for_each_part(copy, [&](const auto& part) { parts.emplace_back(part); });
  if (parts.size() == 1) parts.clear();
  return parts;
}

std::string_view name_of(const Op& op) {
  return std::visit([]<typename Typed>(const Typed&) { return Typed::kName; }, op);
}

int64_t flops_of(const Op& op, const PairCounter& pairs) {
  return std::visit([&](const auto& typed) { return typed.flops(pairs); }, op);
}

Bytes bytes_of(const Op& op, const PairCounter& pairs) {
  return std::visit([&](const auto& typed) { return typed.bytes(pairs); }, op);
}

std::vector<Operand*> inputs(Op& op) {
  return std::visit([](auto& typed) { return present(typed.inputs()); }, op);
}

std::vector<Operand*> outputs(Op& op) {
  return std::visit([](auto& typed) { return present(typed.outputs()); }, op);
}

std::vector<Operand*> operands(Op& op) {
  std::vector<Operand*> all = inputs(op);
  for (Operand* output : outputs(op)) all.push_back(output);
  return all;
}

std::vector<Operand> inputs(const Op& op) {
  Op copy = op;
  return copies(inputs(copy));
}

std::vector<Operand> outputs(const Op& op) {
  Op copy = op;
  return copies(outputs(copy));
}

const Attention* attention_in(const Op& op) {
  const auto* gradient = std::get_if<AttentionGradient>(&op);
  return gradient ? &gradient->forward : std::get_if<Attention>(&op);
}

bool allows_tf32(const Op& op) {
  Op copy = op;
  bool allows = false;
  for_each_part(copy, [&]<typename Part>(const Part& part) {
    if constexpr (MayUseTf32<Part>) allows = part.allow_tf32;
  });
  return allows;
}

CheckHints check_hints(const Op& op) {
  CheckHints hints;
  std::visit(
      [&]<typename Typed>(const Typed& typed) {
        if constexpr (HasCheckHints<Typed>) hints = typed.check_hints();
      },
      op);
  return hints;
}

Operand updated_input(const Op& op) {
  Operand updated;
  std::visit(
      [&]<typename Typed>(const Typed& typed) {
        if constexpr (UpdatesInput<Typed>) updated = typed.updated_input();
      },
      op);
  return updated;
}

std::string describe(const Op& op) {
  return fmt::format("{}({}) -> {}", name_of(op), describe(inputs(op)), describe(outputs(op)));
}

}  // namespace floorline
