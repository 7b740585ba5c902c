#include "kernels/registry/kernel.h"

namespace floorline {
namespace {

template <typename Typed>
Kernel erase_type(const Variant<Typed>& row, int candidate = 0) {
  return {
      .name = row.name,
      .origin = row.origin,
      .is_experimental = row.is_experimental,
      .weight_layout = row.weight_layout,
      .supports =
          [&row](const Op& op, const DeviceInfo& device) {
            return row.supports ? row.supports(std::get<Typed>(op), device) : supported();
          },
      .workspace_bytes =
          [&row](const Op& op, const DeviceInfo& device) {
            return row.workspace_bytes ? row.workspace_bytes(std::get<Typed>(op), device) : 0;
          },
      .prepare =
          [&row, candidate](const Op& op, const DeviceInfo& device) {
            return row.prepare ? row.prepare(std::get<Typed>(op), device, candidate) : nullptr;
          },
      .launch =
          [&row, candidate](const Op& op, LaunchContext context) {
            context.candidate = candidate;
            row.launch(std::get<Typed>(op), context);
          },
      .narrowable =
          [&row](Op& op, const DeviceInfo& device) {
            return row.narrowable ? row.narrowable(std::get<Typed>(op), device) : std::vector<Operand*>();
          },
      .candidate = candidate,
      .candidates =
          [&row](const Op& op, const DeviceInfo& device) {
            std::vector<Kernel> all(row.candidates ? row.candidates(std::get<Typed>(op), device) : 1);
            for (int i = 0; i < std::ssize(all); ++i) all[i] = erase_type(row, i);
            return all;
          },
  };
}

template <typename Typed>
Variants<Typed> table(DeviceKind device) {
  if (device == DeviceKind::kCpu) return Typed::cpu_variants();
#if FLOORLINE_CUDA
  return Typed::cuda_variants();
#else
  return {};
#endif
}

}  // namespace

std::string Kernel::label() const { return std::string(name) + (candidate > 0 ? ':' + std::to_string(candidate) : ""); }

std::vector<Kernel> kernels_for(const Op& op, DeviceKind device) {
  std::vector<Kernel> kernels;
  std::visit(
      [&]<typename Typed>(const Typed&) {
        for (const Variant<Typed>& row : table<Typed>(device)) kernels.push_back(erase_type(row));
      },
      op);
  return kernels;
}

std::vector<Kernel> candidates_in(const std::vector<Kernel>& table, const Op& op, const DeviceInfo& device) {
  std::vector<Kernel> all;
  for (const Kernel& row : table)
    if (row.supports(op, device))
      for (const Kernel& kernel : row.candidates ? row.candidates(op, device) : std::vector{row}) all.push_back(kernel);
  return all;
}

}  // namespace floorline
