#pragma once

#include "bench/request/request.h"

namespace floorline {

std::string utc_date();  // Now, as in ISO 8601.

Environment describe_environment(const Device& device, std::vector<std::string> command,
                                 std::optional<Ceilings> ceilings);

Fingerprint take_fingerprint(const ModelSource& source, const Request& request);  // It reads every weight.

uint32_t checksum_of(const Batch& batch);

}  // namespace floorline
