// Every op of a Llama layer for the CPU in fp32, written from plugin.h's contracts alone.

#include <floorline/plugin.h>

#include <cmath>
#include <numeric>
#include <vector>

namespace {

using namespace floorline::plugin;
using Row = std::vector<double>;

Row read_row(const Matrix& matrix, int row) { return {matrix.row<float>(row), matrix.row<float>(row) + matrix.width}; }

template <typename RowAt>
void write_rows(const Matrix& y, const RowAt& row_at) {
  for (int row = 0; row < y.rows; ++row) {
    const Row values = row_at(row);
    for (int i = 0; i < y.width; ++i) y.row<float>(row)[i] = static_cast<float>(values[i]);
  }
}

Row normalized(Row x, const Matrix& gamma, float epsilon) {
  for (auto head = x.begin(); gamma && head != x.end(); head += gamma.width) {
    const double root = std::sqrt(std::inner_product(head, head + gamma.width, head, 0.0) / gamma.width + epsilon);
    for (int i = 0; i < gamma.width; ++i) head[i] *= gamma.row<float>(0)[i] / root;
  }
  return x;
}

template <typename Op>
Row products(const Op& op, const Row& x) {
  Row y(op.weight.rows);
  for (int i = 0; i < op.weight.rows; ++i)
    y[i] = std::inner_product(x.begin(), x.end(), op.weight.template row<float>(i),
                              op.bias ? double{op.bias.template row<float>(0)[i]} : 0.0);
  return y;
}

Row gated(const GatedLinear& op, const Row& x) {
  const Row p = products(op, x);
  Row y(op.y.width);
  for (int c = 0; c < op.y.width; ++c) {
    const int g = 2 * c - c % 16;
    y[c] = p[g] / (1 + std::exp(-p[g])) * p[g + 16];
  }
  return y;
}

Row row_of(const RmsNorm& op, int row) { return normalized(read_row(op.x, row), op.gamma, op.epsilon); }
Row row_of(const GatedLinear& op, int row) { return gated(op, read_row(op.x, row)); }
Row row_of(const RmsLinear& op, int row) { return products(op.linear, row_of(op.norm, row)); }
Row row_of(const RmsGatedLinear& op, int row) { return gated(op.linear, row_of(op.norm, row)); }

Row row_of(const Multiply& op, int row) {
  Row y = read_row(op.a, row);
  for (int i = 0; i < op.y.width; ++i) y[i] *= op.b.row<float>(row)[i];
  return y;
}

Row row_of(const RotaryAngles& op, int row) {
  const int half = op.frequencies.width;
  Row y(op.y.width);
  for (int i = 0; i < half; ++i) {
    const double angle = static_cast<float>(*op.positions.row<int32_t>(row)) * op.frequencies.row<float>(0)[i];
    y[i] = op.scale * std::cos(angle);
    y[half + i] = op.scale * std::sin(angle);
  }
  return y;
}

Row row_of(const Rotary& op, int row) {
  const Row x = normalized(read_row(op.x, row), op.gamma, op.epsilon), cos_sin = read_row(op.cos_sin, row);
  const int half = op.cos_sin.width / 2;
  Row y(op.y.width);
  for (int c = 0; c < op.y.width; ++c)
    y[c] = x[c] * cos_sin[c % half] + (c / half % 2 ? x[c - half] : -x[c + half]) * cos_sin[half + c % half];
  return y;
}

template <typename Op>
void add_plain(const Registry& registry) {
  registry.add<Op>({.name = "plain", .launch = [](const Op& op, const Context&) {
                      const auto row_at = [&](int row) { return row_of(op, row); };
                      if constexpr (requires { op.linear; }) {
                        write_rows(op.linear.y, row_at);
                      } else {
                        write_rows(op.y, row_at);
                      }
                    }});
}

}  // namespace

FLOORLINE_PLUGIN(registry) {
  add_plain<GatedLinear>(registry);
  add_plain<Multiply>(registry);
  add_plain<RmsGatedLinear>(registry);
  add_plain<RmsLinear>(registry);
  add_plain<RmsNorm>(registry);
  add_plain<Rotary>(registry);
  add_plain<RotaryAngles>(registry);
}
