// A layer norm for the CPU, with the fault that FAULT names.

#include <floorline/plugin.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace {

using namespace floorline::plugin;
using Values = std::vector<float>;

const std::string kFault = std::getenv("FAULT");
const int kGoodCalls = std::getenv("GOOD_CALLS") ? std::atoi(std::getenv("GOOD_CALLS")) : 0;

Values values_of(const Matrix& matrix) { return {matrix.row<float>(0), matrix.row<float>(matrix.rows)}; }

Values normalized_row(const LayerNorm& op, int row, const float* gamma) {
  Values y(op.y.width);
  double mean = 0, variance = 0;
  for (int i = 0; i < op.y.width; ++i)
    mean += (y[i] = op.x.row<float>(row)[i] + (op.residual ? op.residual.row<float>(row)[i] : 0)) / double(op.y.width);
  for (const float value : y) variance += (value - mean) * (value - mean) / op.y.width;
  for (int i = 0; i < op.y.width; ++i)
    y[i] = static_cast<float>((y[i] - mean) / std::sqrt(variance + op.epsilon) * gamma[i] + op.beta.row<float>(0)[i]);
  return y;
}

void normalize(const LayerNorm& op, const float* gamma) {
  for (int row = 0; row < op.y.rows; ++row) std::ranges::copy(normalized_row(op, row, gamma), op.y.row<float>(row));
}

void end_the_process_if(const std::string& when) {
  if (kFault == "crash " + when) std::raise(SIGSEGV);
  if (kFault == "exit " + when) std::exit(0);
  if (kFault == "_exit " + when) _exit(0);
  if (kFault == "throw " + when) throw std::runtime_error("no luck");
  if (kFault != "hang " + when) return;
  if (fork() > 0) [[maybe_unused]]
    const ssize_t written = write(STDERR_FILENO, "hanging\n", 8);
  while (true) pause();
}

const float* gamma_to_use(const LayerNorm& op, const Context& context) {
  static std::map<int, Values> by_width;
  static std::map<const void*, Values> by_address;
  static const float* const kFirst = op.gamma.row<float>(0);
  auto* const packed = static_cast<float*>(context.workspace);
  static int calls = 0;
  if (kFault == "gamma by width") return by_width.try_emplace(op.y.width, values_of(op.gamma)).first->second.data();
  if (kFault == "gamma by address")
    return by_address.try_emplace(op.gamma.data, values_of(op.gamma)).first->second.data();
  static std::map<float, Values> by_first_value;
  if (kFault == "gamma by its first value")
    return by_first_value.try_emplace(op.gamma.row<float>(0)[0], values_of(op.gamma)).first->second.data();
  if (kFault == "gamma's address") return kFirst;
  if (kFault != "gamma left in the workspace" || ++calls == 1) std::ranges::copy(values_of(op.gamma), packed);
  return packed;
}

bool skips(const LayerNorm& op) {
  static Values last_x;
  if (kFault == "same x") {
    const Values x(op.x.row<float>(0), op.x.row<float>(0) + op.x.width);
    return std::exchange(last_x, x) == x;
  }
  if (kFault == "output is no NaN") return !std::isnan(op.y.row<float>(0)[0]);
  if (kFault == "output starts right") return op.y.row<float>(0)[0] == normalized_row(op, 0, op.gamma.row<float>(0))[0];
  return kFault == "idle";
}

void launch_norm(const LayerNorm& op, const Context& context) {
  static int calls = 0;
  if (++calls <= kGoodCalls) return normalize(op, op.gamma.row<float>(0));
  end_the_process_if("in launch");
  end_the_process_if("at width " + std::to_string(op.y.width));
  if (skips(op)) return;
  normalize(op, gamma_to_use(op, context));
  if (kFault != "output by address") return;
  static std::map<const void*, Values> outputs;
  std::ranges::copy(outputs.try_emplace(op.x.data, values_of(op.y)).first->second, op.y.row<float>(0));
}

const char* needs(const LayerNorm&, const Context&) {
  end_the_process_if("in needs");
  return nullptr;
}

size_t workspace_bytes(const LayerNorm& op, const Context&) { return op.gamma.stride * sizeof(float); }

}  // namespace

FLOORLINE_PLUGIN(registry) {
  end_the_process_if("while loading");
  registry.add<LayerNorm>(
      {.name = "faulty", .needs = needs, .workspace_bytes = workspace_bytes, .launch = launch_norm});
}
