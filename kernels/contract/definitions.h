#pragma once

// All that an op's OP.cpp needs to define the members that its header declares.

#include "kernels/contract/check_hints.h"
#include "kernels/contract/error_bound.h"
#include "kernels/contract/seeding.h"
#include "kernels/contract/shape.h"
#include "kernels/contract/sizes.h"
#include "kernels/contract/work.h"
