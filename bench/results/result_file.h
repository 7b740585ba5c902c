#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "base/json_value.h"

namespace floorline {

// A document of `profile`, `bench` or `compare`, in the shape of a sweep's: it has "results", and each of those has
// its own "environment". Throws if it is anything else.
Json read_results(const std::filesystem::path& file);

// The same, if the file is there and holds a sweep that has not finished.
std::optional<Json> read_unfinished_sweep(const std::filesystem::path& file);

// A key that is missing or of another type shows only when `use` reads it. That becomes an Error that names `files`.
void using_results(const std::string& files, const std::function<void()>& use);

inline bool is_unfinished(const Json& document) { return field(document, "sweep", "finished") == false; }
inline bool has_failed(const Json& result) { return !field(result, "error").is_null(); }
inline bool is_of_images(const Json& result) { return field(result, "head") == "image-classification"; }
inline std::optional<double> median_us(const Json& side) { return number_at(side, "latency_us", "median"); }
std::optional<double> lowest_floor_us(const Json& result);  // Its ladder's, which has no padding, or else its own.

std::string describe_shape(const Json& result);    // "8 x 128", "1 x 8 + 64 new" or "64 images"
std::string describe_padding(const Json& result);  // "299 of 976 tokens are real", or nothing if all are.
std::string describe_training(const Json& result);

// Between two fingerprints: "the config and a plugin", or nothing. A result with none is from an earlier build.
std::string describe_changes(const Json& fingerprint, const Json& other, bool of_same_model = true);

std::string describe_point(const Json& result);   // With the model and the precision.
std::string describe_device(const Json& result);  // "cuda (NVIDIA H100)"

}  // namespace floorline
