#include "kernels/layer_norm/layer_norm.h"

#include <algorithm>
#include <numeric>

#include "kernels/contract/definitions.h"
#include "kernels/elementwise/elementwise.h"

namespace floorline {
namespace {

struct RowStatistics {
  double mean = 0;
  double deviation = 0;  // With epsilon.
  double largest = 1;
};

std::vector<RowStatistics> statistics_of(const std::vector<double>& sums, int width, double epsilon) {
  std::vector<RowStatistics> rows;
  for (size_t first = 0; first < sums.size(); first += width) {
    const std::span values(&sums[first], width);
    RowStatistics& row = rows.emplace_back(std::accumulate(values.begin(), values.end(), 0.0) / width);
    double variance = 0;
    for (const double value : values) {
      variance += (value - row.mean) * (value - row.mean) / width;
      row.largest = std::max(row.largest, std::abs(value));
    }
    row.deviation = std::sqrt(variance + epsilon);
  }
  return rows;
}

std::vector<double> x_plus_residual(const LayerNorm& op) {
  return op.residual ? reference(Add{.a = op.x, .b = op.residual}) : values_of(op.x);
}

}  // namespace

OutputSize LayerNorm::output_size() const { return OutputSize::like(x); }

int64_t LayerNorm::flops(const PairCounter&) const { return 0; }

Bytes LayerNorm::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm LayerNorm::shape_form() { return {"ROWSxWIDTH", "residual", {"128x768+residual"}}; }

LayerNorm LayerNorm::from_shape(const ParsedShape& text) {
  return layer_norm_of_rows(text, text.sizes[1], text.has("residual"));
}

std::string LayerNorm::shape_text() const { return sizes_text(y) + word_if(bool(residual), "residual"); }

Fills LayerNorm::seeded_inputs(Random&) const {
  return {{&gamma, Fill::weight_vector()}, {&beta, Fill::weight_vector()}};
}

ElementError LayerNorm::error_bound() const { return normalizing_error(x_plus_residual(*this), gamma, beta, epsilon); }

// An error reaches an element by itself, through the mean, and through the deviation.
ElementError LayerNorm::error_gain() const {
  const std::vector<double> sums = x_plus_residual(*this);
  return [this, sums, rows = statistics_of(sums, y.width, epsilon)](int row, int column, double) {
    const double standardized = (sums[row * y.width + column] - rows[row].mean) / rows[row].deviation;
    return (2 + std::abs(standardized)) * magnitude_at(gamma, 0, column) / rows[row].deviation;
  };
}

// Subtracting the mean leaves an error in proportion to the values, which dividing by the deviation then magnifies.
ElementError normalizing_error(const std::vector<double>& rows, const Operand& gamma, const Operand& beta,
                               double epsilon) {
  return [of_rows = statistics_of(rows, gamma.width, epsilon), gamma, beta](int row, int column, double) {
    return sum_error(gamma.width) * of_rows[row].largest / of_rows[row].deviation * magnitude_at(gamma, 0, column) +
           kFormulaError * magnitude_at(beta, 0, column);
  };
}

LayerNorm layer_norm_of_rows(const ParsedShape& text, int width, bool has_residual) {
  const Operand rows = text.rows(text.sizes[0], width), vector = text.rows(1, width);
  return {rows, has_residual ? rows : Operand{}, vector, vector, rows, ParsedShape::kEpsilon};
}

}  // namespace floorline
