#include "kernels/activation/function.h"

#include <utility>

#include "base/error.h"
#include "kernels/contract/error_bound.h"
#include "kernels/contract/shape.h"

namespace floorline {

double error_after(Function function, double argument, double error) {
  return function == Function::kIdentity ? error : kSteepestSlope * error + kFormulaError * (1 + argument);
}

Function function_in(const ParsedShape& text) {
  Function found = Function::kIdentity;
  for (const Function named :
       {Function::kGeluErf, Function::kGeluTanh, Function::kRelu, Function::kSilu, Function::kTanh})
    if (text.has(name_of(named)) && std::exchange(found, named) != Function::kIdentity)
      fail("expected at most one function");
  return found;
}

std::string word_of(Function function) { return word_if(function != Function::kIdentity, name_of(function)); }

}  // namespace floorline
