#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/temporary_folder.h"

namespace floorline::test {

// A file under tests/fixtures, or under $FLOORLINE_FIXTURES where the tests have been carried to another machine.
std::filesystem::path fixture(std::string_view name);

// A file under $FLOORLINE_TEST_DATA, if that is set.
std::optional<std::filesystem::path> public_data(std::string_view name);

class ScratchFolder : public TemporaryFolder {
 public:
  std::filesystem::path write(std::string_view name, std::string_view contents) const;
};

}  // namespace floorline::test
