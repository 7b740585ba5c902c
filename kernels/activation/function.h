#pragma once

#include <string>
#include <string_view>

namespace floorline {

struct ParsedShape;

// The two GELUs differ by up to 4.7e-4, so neither may stand in for the other.
enum class Function { kIdentity, kGeluErf, kGeluTanh, kRelu, kSilu, kTanh };

constexpr std::string_view name_of(Function function) {
  switch (function) {
    case Function::kGeluErf: return "gelu";
    case Function::kGeluTanh: return "gelu_tanh";
    case Function::kRelu: return "relu";
    case Function::kSilu: return "silu";
    case Function::kTanh: return "tanh";
    case Function::kIdentity: break;
  }
  return "identity";
}

double reference(Function function, double x);

inline constexpr double kSteepestSlope = 1.13;  // Of any of them: GELU's, near 1.4.

// A bound on the error of function(x), from the size of x and a bound on its error.
double error_after(Function function, double argument, double error);

// In a shape's text, where the identity has no word.
inline constexpr std::string_view kFunctionWords = "gelu gelu_tanh relu silu tanh";
Function function_in(const ParsedShape& text);  // Throws if it names several.
std::string word_of(Function function);

}  // namespace floorline
