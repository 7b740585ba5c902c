#include "bench/cli/copy_result.h"

#include "bench/cli/destinations.h"
#include "weights/error.h"
#include "weights/json_file.h"
#include "weights/whole_file.h"

namespace floorline {

void copy_result(std::span<const std::string> words) {
  if (words.size() < 2) fail("{}: expected a result and its destination.", kCopyResultCommand);
  FileUse use{.outputs = {{"saving to", words[1]}}};
  for (const std::string& source : words.subspan(2)) {
    use.models.push_back(source);
    use.inputs.push_back({"the measurement's input", source});
  }
  const Destinations destinations(use);
  write_file(words[1], read_file(words[0], kMostJsonBytes));
}

}  // namespace floorline
