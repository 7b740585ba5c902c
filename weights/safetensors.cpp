// The format: a 64-bit little-endian length, a JSON header of that many bytes, then the tensors' data.
#include "weights/safetensors.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>
#include <tuple>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/json_file.h"
#include "base/whole_file.h"
#include "weights/model_file_contents.h"

namespace floorline {
namespace {

using nlohmann::json;

static_assert(std::endian::native == std::endian::little, "lengths and elements are read as stored");

constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr uint64_t kMostHeaderBytes = 100'000'000;
constexpr std::string_view kMetadataKey = "__metadata__";
constexpr std::string_view kDamaged = "The file is cut off or damaged: download or save it again.";
constexpr int64_t kOpeningBytes = 1024;  // Enough to know a Git LFS pointer by.

std::string read_text(const FrozenFile& file, int64_t offset, int64_t bytes) {
  std::string text(bytes, 0);
  file.read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

std::string header_of(const FrozenFile& file) {
  const std::string path = file.path(), contents = read_text(file, 0, std::min(file.size(), kOpeningBytes));
  refuse_lfs_pointer(path, contents);
  if (contents.size() < kLengthBytes)
    fail("{}: expected a safetensors header, found only {} bytes. {}", path, contents.size(), kDamaged);
  uint64_t length = 0;
  std::memcpy(&length, contents.data(), kLengthBytes);
  if (length > kMostHeaderBytes)
    fail("{}: expected a safetensors header of at most {} bytes, found a length of {}. This is not a safetensors file.",
         path, kMostHeaderBytes, length);
  if (const uint64_t rest = file.size() - kLengthBytes; length > rest)
    fail("{}: expected a header of {} bytes, found {}. {}", path, length, rest, kDamaged);
  return read_text(file, kLengthBytes, length);
}

void check_metadata(const std::string& path, const json& metadata) {
  const auto is_string = [](const json& value) { return value.is_string(); };
  if (!metadata.is_null() && !(metadata.is_object() && std::all_of(metadata.begin(), metadata.end(), is_string)))
    fail("{}: \"{}\": expected an object of strings, found {}.", path, kMetadataKey, excerpt(metadata));
}

bool is_list_of_sizes(const json& list) {
  return list.is_array() && std::all_of(list.begin(), list.end(), [](const json& size) {
           return size.is_number_unsigned() && std::in_range<int64_t>(size.get<uint64_t>());
         });
}

// Nothing if the extents overflow, even beside a zero: element_count must be safe on any shape that is read.
std::optional<int64_t> byte_count(DType dtype, const Shape& shape) {
  int64_t bound = size_of(dtype);
  for (const int64_t extent : shape)
    if (__builtin_mul_overflow(bound, std::max<int64_t>(extent, 1), &bound)) return std::nullopt;
  return element_count(shape) * size_of(dtype);
}

// The offsets are as in the header, within the data.
StoredTensor parse_entry(const std::string& path, const std::string& name, const json& fields) {
  const auto refuse = [&](std::string_view expected, const json& found) {
    fail("{}: tensor {}: expected {}, found {}.", path, excerpt(name), expected, excerpt(found));
  };
  if (!fields.contains("dtype") || !fields.contains("shape") || !fields.contains("data_offsets"))
    refuse("dtype, shape and data_offsets", fields);

  const json &type = fields["dtype"], &shape = fields["shape"], &offsets = fields["data_offsets"];
  if (!type.is_string()) refuse("a dtype such as F32, F16, BF16 or I64", type);
  if (!is_list_of_sizes(shape)) refuse("a shape of non-negative integers", shape);
  if (!is_list_of_sizes(offsets) || offsets.size() != 2) refuse("data_offsets of a begin and an end", offsets);

  StoredTensor entry{type.get<std::string>(), dtype_named(type.get<std::string>()), shape.get<Shape>(),
                     offsets[0].get<int64_t>(), offsets[1].get<int64_t>()};
  const std::optional<int64_t> bytes = byte_count(entry.dtype.value_or(DType::kU8), entry.shape);
  if (!bytes) refuse("a shape of under 2^63 bytes", shape);
  if (entry.dtype && *bytes != entry.end - entry.begin)
    refuse(fmt::format("data_offsets {} bytes apart for {} {}", *bytes, entry.dtype_name, excerpt(shape)), offsets);
  if (entry.end < entry.begin) refuse("data_offsets of a begin and an end", offsets);
  return entry;
}

StoredTensors parse_header(const std::string& path, std::string_view text) {
  const std::string source = path + ": header";
  const json header = parse_json(text, source);
  if (!header.is_object()) fail("{}: expected a JSON object, found {}.", source, excerpt(header));
  check_unique_keys(text, source);

  StoredTensors entries;
  for (const auto& [name, fields] : header.items()) {
    if (name == kMetadataKey)
      check_metadata(path, fields);
    else
      entries.emplace(name, parse_entry(path, name, fields));
  }
  return entries;
}

void check_tiling(const std::string& path, const StoredTensors& entries, int64_t data_bytes) {
  std::vector<std::tuple<int64_t, int64_t, std::string_view>> extents;
  for (const auto& [name, entry] : entries) extents.emplace_back(entry.begin, entry.end, name);
  std::ranges::sort(extents);
  int64_t covered = 0;
  for (const auto& [begin, end, name] : extents) {
    if (begin != covered)
      fail("{}: tensor {}: expected its data at offset {}, found {}, which {}. {}", path, excerpt(name), covered, begin,
           begin < covered ? "overlaps another tensor" : "leaves a hole", kDamaged);
    covered = end;
  }
  if (covered != data_bytes)
    fail("{}: expected {} bytes of tensor data, found {}. {}", path, covered, data_bytes, kDamaged);
}

TensorView view_of(const FrozenFile& file, const std::string& name, const StoredTensor& stored,
                   std::span<const std::byte> bytes) {
  if (!stored.dtype)
    fail("{}: tensor {}: expected a dtype such as F32, F16, BF16 or I64, found {}. Convert it, or leave it out.",
         file.path().string(), excerpt(name), excerpt(stored.dtype_name));
  return {*stored.dtype, stored.shape, bytes};
}

}  // namespace

StoredTensors read_safetensors_header(const FrozenFile& file) {
  const std::string header = header_of(file);
  const int64_t data_start = kLengthBytes + header.size();
  StoredTensors entries = parse_header(file.path(), header);
  check_tiling(file.path(), entries, file.size() - data_start);
  for (auto& [name, entry] : entries) {
    entry.begin += data_start;
    entry.end += data_start;
  }
  return entries;
}

TensorMap read_safetensors(const std::filesystem::path& path) {
  const FrozenFile file(path);
  TensorMap tensors;
  for (const auto& [name, stored] : read_safetensors_header(file)) {
    std::vector<std::byte> bytes(stored.end - stored.begin);
    file.read(stored.begin, bytes);
    tensors.emplace(name, Tensor(view_of(file, name, stored, bytes)));
  }
  return tensors;
}

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path) : mapping_(path) {
  const FrozenFile file(path);
  for (const auto& [name, stored] : read_safetensors_header(file))
    tensors_[name] = view_of(file, name, stored, mapping_.bytes().subspan(stored.begin, stored.end - stored.begin));
}

void write_safetensors(const std::filesystem::path& path, const TensorMap& tensors) {
  // Widest elements first, after a padded header, so that every tensor is aligned.
  std::vector<const TensorMap::value_type*> in_order;
  for (const auto& named : tensors) in_order.push_back(&named);
  std::ranges::stable_sort(in_order, std::greater<>(),
                           [](const auto* named) { return size_of(named->second.dtype()); });

  json header = {{kMetadataKey, {{"format", "pt"}}}};
  size_t data_bytes = 0;
  for (const auto* named : in_order) {
    const auto& [name, tensor] = *named;
    const size_t begin = std::exchange(data_bytes, data_bytes + tensor.bytes().size());
    header[name] = {
        {"dtype", name_of(tensor.dtype())}, {"shape", tensor.shape()}, {"data_offsets", {begin, data_bytes}}};
  }
  std::string text = header.dump();
  text.append(-text.size() % kLengthBytes, ' ');
  const uint64_t length = text.size();

  std::string contents;
  contents.reserve(kLengthBytes + length + data_bytes);
  contents.append(as_text(std::as_bytes(std::span(&length, 1)))).append(text);
  for (const auto* named : in_order) contents.append(as_text(named->second.bytes()));
  write_file(path, contents);
}

}  // namespace floorline
