#include "kernels/bias_gradient/bias_gradient.h"

#include "kernels/contract/definitions.h"

namespace floorline {

int64_t BiasGradient::flops(const PairCounter&) const { return 0; }

Bytes BiasGradient::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm BiasGradient::shape_form() { return {"ROWSxPIXELSxWIDTH", "", {"128x1x3072", "64x576x64"}}; }

BiasGradient BiasGradient::from_shape(const ParsedShape& text) {
  return {text.rows(text.sizes[0], int64_t{text.sizes[1]} * text.sizes[2]), ParsedShape::fp32(1, text.sizes[2])};
}

std::string BiasGradient::shape_text() const { return sizes_text({dy.rows, pixels(), dbias.width}); }

Fills BiasGradient::seeded_inputs(Random&) const { return {}; }

TermError BiasGradient::error_bound() const { return {sum_error(terms())}; }

}  // namespace floorline
