#include "weights/safetensors.h"

#include <rapidcheck.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/whole_file.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/weights/lfs_pointer.h"

namespace floorline {
namespace {

using testing::ElementsAre;

std::string length_bytes(uint64_t length) { return {reinterpret_cast<const char*>(&length), sizeof(length)}; }

std::string entry(std::string_view name, std::string_view dtype, std::string_view shape, std::string_view offsets) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":{},"data_offsets":{}}})", name, dtype, shape, offsets);
}

std::string file_of(const std::string& entries, const std::string& data) {
  return length_bytes(entries.size() + 2) + "{" + entries + "}" + data;
}

bool same(const TensorMap& a, const TensorMap& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) {
    return x.first == y.first && x.second.dtype() == y.second.dtype() && x.second.shape() == y.second.shape() &&
           std::ranges::equal(x.second.bytes(), y.second.bytes());
  });
}

class Safetensors : public testing::Test {
 protected:
  TensorMap read(const std::string& contents) const {
    return read_safetensors(folder.write("x.safetensors", contents));
  }

  test::ScratchFolder folder;
  std::filesystem::path reference = test::fixture("weights/every_dtype.safetensors");
};

TEST_F(Safetensors, ReadsWhatTheReferenceLibraryWrote) {
  const TensorMap tensors = read_safetensors(reference);
  for (const char* name : {"F64", "F32", "F16", "BF16"}) {
    EXPECT_EQ(name_of(tensors.at(name).dtype()), name);
    EXPECT_THAT(tensors.at(name).shape(), ElementsAre(2, 3));
    EXPECT_THAT(tensors.at(name).to_floats(), ElementsAre(1.5, -2, 0, 0.25, 96, -7));
    EXPECT_EQ(tensors.at(name).real(4), 96);
  }
  const std::tuple<const char*, int64_t, int64_t> ranges[] = {
      {"I64", INT64_MIN, INT64_MAX}, {"I32", INT32_MIN, INT32_MAX}, {"I16", INT16_MIN, INT16_MAX},
      {"I8", INT8_MIN, INT8_MAX},    {"U64", 0, INT64_MAX},         {"U32", 0, UINT32_MAX},
      {"U16", 0, UINT16_MAX},        {"U8", 0, UINT8_MAX}};
  for (const auto& [name, least, most] : ranges) {
    const Tensor& tensor = tensors.at(name);
    EXPECT_TRUE(is_integer(tensor.dtype()));
    EXPECT_THAT((std::array{tensor.integer(0), tensor.integer(1), tensor.integer(2)}), ElementsAre(least, 5, most));
    EXPECT_EQ(tensor.real(0), static_cast<float>(least));
  }
  EXPECT_THAT(tensors.at("BOOL").to_floats(), ElementsAre(1, 0));
  EXPECT_TRUE(tensors.at("scalar").shape().empty());
  EXPECT_EQ(tensors.at("scalar").integer(0), 7);
  EXPECT_THAT(tensors.at("empty").shape(), ElementsAre(4, 0));
  EXPECT_ERROR(tensors.at("F8_E4M3").to_floats(), "F8_E4M3 values cannot be read");
}

TEST_F(Safetensors, ReadsUnalignedDataInAnyOrder) {
  const std::string one_and_a_half("\x00\x00\xC0\x3F", 4);
  for (size_t spaces = 0; spaces < 4; ++spaces) {
    const std::string entries = entry("a", "F32", "[1]", "[1,5]") + "," + entry("b", "U8", "[1]", "[0,1]");
    const TensorMap tensors = read(file_of(entries + std::string(spaces, ' '), "\x09" + one_and_a_half));
    EXPECT_EQ(tensors.at("a").real(0), 1.5);
    EXPECT_EQ(tensors.at("b").integer(0), 9);
  }
}

TEST_F(Safetensors, RefusesMalformedFiles) {
  const std::string a = entry("a", "U8", "[4]", "[0,4]");
  const std::pair<std::string, std::string> cases[] = {
      {"", "found only 0 bytes"},
      {test::kLfsPointer, "is a Git LFS pointer"},
      {"<!DOCTYPE html><html>", "This is not a safetensors file"},
      {length_bytes(100'000'001), "header of at most 100000000 bytes"},
      {length_bytes(UINT64_MAX), "header of at most 100000000 bytes"},
      {length_bytes(3) + "{}", "expected a header of 3 bytes, found 2"},
      {length_bytes(2) + "[]", "expected a JSON object"},
      {file_of("\"\xFF\":1", ""), "not valid JSON"},
      {file_of("\"a\":" + std::string(100'000, '['), ""), "nested at most"},
      {file_of(a, "123"), "expected 4 bytes of tensor data, found 3. The file is cut off"},
      {file_of(a, "12345"), "expected 4 bytes of tensor data, found 5"},
      {file_of(a + "," + entry("b", "U8", "[1]", "[5,6]"), "123456"), "found 5, which leaves a hole"},
      {file_of(a + "," + entry("b", "U8", "[2]", "[3,5]"), "12345"), "found 3, which overlaps"},
      {file_of(a + "," + a, "1234"), "the key \"a\" appears twice"},
      {file_of(R"("__metadata__":{"step":1})", ""), "expected an object of strings"},
      {file_of(R"("a":1)", ""), "tensor \"a\": expected dtype, shape and data_offsets"},
      {file_of(entry("a", "F31", "[1]", "[0,4]"), "1234"), "found \"F31\""},
      {file_of(entry("a", "C64", "[1]", "[4,0]"), "1234"), "a begin and an end"},
      {file_of(entry("a", "F32", "[2]", "[0,4]"), "1234"), "8 bytes apart for F32 [2], found [0,4]"},
      {file_of(entry("a", "U8", "[4]", "[4,0]"), "1234"), "4 bytes apart"},
      {file_of(entry("a", "U8", "[4]", "[4]"), "1234"), "a begin and an end"},
      {file_of(entry("a", "U8", "[-2,-2]", "[0,4]"), "1234"), "non-negative integers"},
      {file_of(entry("a", "U8", "[4.5]", "[0,4]"), "1234"), "non-negative integers"},
      {file_of(entry("a", "U8", "[18446744073709551615]", "[0,4]"), "1234"), "non-negative integers"},
      {file_of(entry("a", "U8", "[4294967296,4294967296]", "[0,0]"), ""), "under 2^63 bytes"},
      {file_of(entry("a", "F32", "[4611686018427387905]", "[0,4]"), "1234"), "under 2^63 bytes"},
  };
  for (const auto& refused : cases) {
    EXPECT_ERROR(read(refused.first), refused.second);
    EXPECT_ERROR(read(refused.first), "x.safetensors");
  }
}

TEST_F(Safetensors, RefusesWhatIsNotAFile) {
  const std::filesystem::path pipe = folder.path() / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_ERROR(read_safetensors(pipe), "pipe: expected a regular file");
  EXPECT_ERROR(read_safetensors(folder.path()), "expected a regular file");
}

TEST_F(Safetensors, RefusesEveryTruncation) {
  const std::string whole = read_file(reference, 1 << 20);
  for (size_t size = 0; size < whole.size(); size += 7) EXPECT_ERROR(read(whole.substr(0, size)), "cut off");
}

TEST_F(Safetensors, AChangedHeaderGivesAnErrorOrTensorsThatTileTheData) {
  const std::string whole = read_file(reference, 1 << 20);
  const size_t header_end = whole.rfind("}}");
  const auto bytes_in = [](const TensorMap& tensors) {
    size_t bytes = 0;
    for (const auto& named : tensors) bytes += named.second.bytes().size();
    return bytes;
  };
  const size_t data_bytes = bytes_in(read(whole));
  EXPECT_TRUE(rc::check([&] {
    std::string changed = whole;
    changed[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, header_end))] =
        *rc::gen::elementOf(std::string("019-.,\"[{ "));
    try {
      return bytes_in(read(changed)) == data_bytes;
    } catch (const Error& error) {
      return std::string_view(error.what()).starts_with(folder.path().native());
    }
  }));
}

TEST_F(Safetensors, WritesAlignedTensorsThatReadBack) {
  const TensorMap tensors = read_safetensors(reference);
  const std::filesystem::path path = folder.path() / "copy.safetensors";
  write_safetensors(path, tensors);
  EXPECT_TRUE(same(read_safetensors(path), tensors));
  const SafetensorsFile file(path);
  for (const auto& [name, view] : file.tensors())
    EXPECT_EQ(reinterpret_cast<uintptr_t>(view.bytes.data()) % size_of(view.dtype), 0) << name;

  write_safetensors(path, {});
  EXPECT_TRUE(read_safetensors(path).empty());
}

}  // namespace
}  // namespace floorline
