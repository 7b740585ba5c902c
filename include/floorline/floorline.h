#pragma once

// The header that a program includes. docs/cpp.md is the manual.

#include <floorline/error.h>
#include <floorline/measure.h>
#include <floorline/model.h>

namespace floorline {

using namespace v1;

}  // namespace floorline
