#pragma once

#include "kernels/choose/choose.h"

namespace floorline::cuda {

int choose_split_row_candidates(const Choose& op, const DeviceInfo& device);
size_t choose_split_row_workspace_bytes(const Choose& op, const DeviceInfo& device);
void launch_choose_split_row(const Choose& op, const LaunchContext& context);

void launch_choose_block_per_row(const Choose& op, const LaunchContext& context);

}  // namespace floorline::cuda
