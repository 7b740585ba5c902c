#pragma once

#include "kernels/contract/declarations.h"

namespace floorline {

// y[r, :] = normalize(x[r, :] + residual[r, :]) * gamma + beta
// The sum and the statistics are fp32. Variance is summed about the mean, so that a large offset cannot cancel it.
struct LayerNorm {
  static constexpr std::string_view kName = "layer_norm";

  Operand x;         // [rows, width]
  Operand residual;  // [rows, width], optional
  Operand gamma;     // [1, width]
  Operand beta;      // [1, width]
  Operand y;         // [rows, width]
  float epsilon = 0;

  auto inputs() { return std::array{&x, &residual, &gamma, &beta}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static LayerNorm from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;
  ElementError error_gain() const;

  static Variants<LayerNorm> cpu_variants();
  static Variants<LayerNorm> cuda_variants();
};

std::vector<double> reference(const LayerNorm& op);

// The part of the reference that follows the sum, in place on dense rows. Embedding's ends with it too.
void reference_normalize(std::vector<double>& rows, const Operand& gamma, const Operand& beta, double epsilon);

// The error bound of that part, on the same rows.
ElementError normalizing_error(const std::vector<double>& rows, const Operand& gamma, const Operand& beta,
                               double epsilon);

// For as many rows as the text's first size.
LayerNorm layer_norm_of_rows(const ParsedShape& text, int width, bool has_residual);

}  // namespace floorline
