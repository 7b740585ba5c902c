#pragma once

#include <string_view>

#include "base/json_value.h"
#include "bench/measure/environment.h"
#include "bench/measure/fingerprint.h"
#include "bench/measure/result.h"
#include "bench/report/rows.h"

namespace floorline {

// What the documents of several commands share.
Json new_document(const Environment& environment, std::string_view kind);
Json result_json(const Result& result);
std::optional<Ceilings> ceilings_from(const Json& json);
Json fingerprint_json(const Fingerprint& fingerprint, const Json& baseline_versions = {});
Json summary_json(const std::optional<Summary>& summary);
Json split_json(const TimeSplit& split);

// Their summary, and themselves. With none it keeps its shape, so that a reader finds null at .median.
Json samples_json(const std::vector<double>& samples);

// A result's keys, and those that its profile adds.
Json profiled_json(const Result& result, const Profile& profile, const View& view);

}  // namespace floorline
