#include "bench/input/image_file.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.h"

namespace floorline {

ImageFile::ImageFile(const std::string& path, const std::optional<std::string>& labels_path, const ImageFormat& format,
                     int classes)
    : images_(path), format_(format), classes_(classes) {
  const auto [channels, height, width] = format.shape;
  const int64_t count = images_.shape().front();
  if (images_.shape() != Shape{count, channels, height, width} &&
      (channels > 1 || images_.shape() != Shape{count, height, width}))
    fail("{}: expected images of shape [N, {}{}, {}], found {}. {}", images_.name(),
         channels > 1 ? fmt::format("{}, ", channels) : "", height, width, to_string(images_.shape()),
         images_.shape().size() == 1 ? "This looks like the file of labels." : "Resize the images.");

  if (!labels_path) return;
  labels_.emplace(*labels_path);
  if (labels_->shape() != Shape{count})
    fail("{}: expected a label for each of the {} images in {}, found shape {}. Name their own labels with --labels.",
         labels_->name(), count, images_.name(), to_string(labels_->shape()));
}

Images ImageFile::read(int64_t count) {
  std::array<float, 256> normalized{};
  for (size_t byte = 0; byte < normalized.size(); ++byte)
    normalized[byte] = (byte / 255.F - format_.mean) / format_.deviation;

  count = std::min(count, images_left());
  const std::vector<uint8_t> bytes = images_.read(count);
  std::vector<float> values(bytes.size());
  std::ranges::transform(bytes, values.begin(), [&](uint8_t byte) { return normalized[byte]; });
  const auto [channels, height, width] = format_.shape;
  const std::vector<uint8_t> labels = labels_ ? labels_->read(count) : std::vector<uint8_t>();
  for (const int label : labels)
    if (label >= classes_)
      fail("{}: expected labels from 0 to {}, found {}. Use the labels of these images.", labels_->name(), classes_ - 1,
           label);
  return {.pixel_values = Tensor({count, channels, height, width}, values), .labels = {labels.begin(), labels.end()}};
}

std::optional<std::string> labels_beside(const std::string& images_path) {
  std::filesystem::path path = images_path;
  std::string name = path.filename();
  const size_t word = name.rfind("images"), dimensions = name.rfind("idx3");
  if (word == std::string::npos || dimensions == std::string::npos) return std::nullopt;
  path.replace_filename(name.replace(word, 6, "labels").replace(dimensions, 4, "idx1"));
  std::error_code unreadable;
  return std::filesystem::exists(path, unreadable) ? std::optional<std::string>(path) : std::nullopt;
}

}  // namespace floorline
