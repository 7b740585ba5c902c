#pragma once

// All that an op's header needs to declare its members, which concept.h explains. Every kernel's file includes this, so
// the types that only their definitions use are no more than named.

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/variant.h"

namespace floorline {

// sizes.h
struct OutputSize;
struct PlanSizes;

// work.h
struct OperandBytes;
struct QueriesAndKeys;
using PairCounter = std::function<double(const QueriesAndKeys&)>;
using Bytes = std::vector<OperandBytes>;

// shape.h
struct ShapeForm;
struct ParsedShape;

// seeding.h
class Random;
struct Fill;
struct Fills;

// error_bound.h
struct TermError;
struct RelativeError;
using ElementError = std::function<double(int row, int column, double expected)>;

// check_hints.h
struct CheckHints;

}  // namespace floorline
