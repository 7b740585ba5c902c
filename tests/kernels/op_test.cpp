#include "tests/kernels/op_test.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/contract/concept.h"
#include "kernels/workbench/shape_text.h"
#include "tests/kernels/shapes.h"
#include "tests/support/processors.h"

namespace floorline::test {
namespace {

bool may_use_bf16(const Op& op) {
  const auto allows = []<typename Typed>(const Typed& typed) {
    if constexpr (MayUseBf16<Typed>) return typed.allow_bf16;
    return false;
  };
  return std::visit(allows, op) || std::ranges::count(inputs(op), DType::kBF16, &Operand::dtype) > 0;
}

// A GPU's host need not have cuDNN, or one as new as attention's.
bool is_a_case(const Support& support) {
  return support || support.need.starts_with("libcudnn") || support.need.starts_with("cuDNN");
}

}  // namespace

void OpTest::check_variants(const Op& shapes, const ReferenceCheck::Adjust& adjust) {
  const std::vector<Kernel> table = kernels_for(shapes, GetParam());
  DeviceInfo newest = device->info();  // A case counts even if this GPU is too old for the variant.
  newest.compute_capability = 90;
  newest.has_wgmma = true;
  newest.bf16_unit = Bf16Unit::kAmx;
  for (const Kernel& row : table) cases_run_[row.name] += is_a_case(row.supports(shapes, newest));

  ReferenceCheck reference_check(shapes, adjust ? adjust : [](const Op&) {});
  const auto check_on = [&](const std::shared_ptr<const Device>& one) {
    for (const Kernel& kernel : candidates_in(table, shapes, one->info())) {
      if (crashes_racecheck(kernel)) continue;
      EXPECT_EQ(reference_check.run(kernel, *one).fault, std::nullopt) << kernel.label() << ": " << describe(shapes);
    }
  };
  on_cpu() ? for_each_instruction_set(check_on) : check_on(device);
  if (on_cpu() && may_use_bf16(shapes)) for_each_bf16_unit(check_on);
  EXPECT_TRUE(table.back().supports(shapes, device->info())) << describe(shapes);
}

void OpTest::check_shapes(const Op& kind, std::initializer_list<const char*> shapes,
                          const ReferenceCheck::Adjust& adjust) {
  for (const char* shape : shapes) {
    SCOPED_TRACE(shape);
    const Op in_fp32 = parse_shape(kind, shape, Precision::kFp32, GetParam());
    check_variants(in_fp32, adjust);
    for (const Precision precision : {Precision::kFp16, Precision::kBf16})
      if (const Op op = parse_shape(kind, shape, precision, GetParam());
          describe(op) != describe(in_fp32) || may_use_bf16(op))
        check_variants(op, adjust);
    if (const Op op = parse_shape(kind, shape, Precision::kTf32, GetParam()); !on_cpu() && allows_tf32(op))
      check_variants(op, adjust);
  }
}

std::span<const DType> OpTest::activation_types() const {
  return std::span(kRealTypes).first(on_cpu() ? 1 : kRealTypes.size());
}

void OpTest::TearDown() {
  for (const auto& [variant, count] : cases_run_) EXPECT_GT(count, 0) << variant << " has no case: add one";
}

bool crashes_racecheck(const Kernel& kernel) {
  return kernel.origin == Origin::kLibrary && std::getenv("FLOORLINE_TEST_RACECHECK");
}

void transform(const Operand& operand, const std::function<double(int, int, double)>& change) {
  for (int row = 0; row < operand.rows; ++row)
    for (int column = 0; column < operand.width; ++column)
      set_value(operand, row, column, change(row, column, value_at(operand, row, column)));
}

}  // namespace floorline::test
