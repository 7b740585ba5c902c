#include "kernels/elementwise/elementwise.h"

#include "kernels/contract/definitions.h"

namespace floorline {

template <Arithmetic kArithmetic>
OutputSize Elementwise<kArithmetic>::output_size() const {
  return OutputSize::like(a);
}

template <Arithmetic kArithmetic>
int64_t Elementwise<kArithmetic>::flops(const PairCounter&) const {
  return 0;
}

template <Arithmetic kArithmetic>
Bytes Elementwise<kArithmetic>::bytes(const PairCounter&) const {
  return whole_operands(*this);
}

template <Arithmetic kArithmetic>
ShapeForm Elementwise<kArithmetic>::shape_form() {
  return {"ROWSxWIDTH", "", {kArithmetic == Arithmetic::kAdd ? "128x768" : "128x8192"}};
}

template <Arithmetic kArithmetic>
Elementwise<kArithmetic> Elementwise<kArithmetic>::from_shape(const ParsedShape& text) {
  const Operand rows = text.rows_by_width();
  return {rows, rows, rows};
}

template <Arithmetic kArithmetic>
std::string Elementwise<kArithmetic>::shape_text() const {
  return sizes_text(y);
}

template <Arithmetic kArithmetic>
Fills Elementwise<kArithmetic>::seeded_inputs(Random&) const {
  return {};
}

template <Arithmetic kArithmetic>
ElementError Elementwise<kArithmetic>::error_bound() const {
  return [](int, int, double expected) { return kFp32Rounding * std::abs(expected); };
}

template struct Elementwise<Arithmetic::kAdd>;
template struct Elementwise<Arithmetic::kMultiply>;

}  // namespace floorline
