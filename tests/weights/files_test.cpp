// Whole files, JSON and configs.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/frozen_file.h"
#include "base/json_file.h"
#include "base/whole_file.h"
#include "tests/support/files.h"
#include "tests/weights/expect.h"
#include "weights/config.h"

namespace floorline {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class Files : public testing::Test {
 protected:
  int64_t file_count() const { return std::distance(fs::directory_iterator(folder.path()), {}); }

  test::ScratchFolder folder;
  fs::path path = folder.path() / "file";
};

TEST_F(Files, WritingReplacesAndLeavesNothingElse) {
  const std::string contents = std::string(200'000, '\0') + "end";
  write_file(path, "old");
  write_file(path, contents);
  EXPECT_EQ(read_file(path, contents.size()), contents);
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Files, AFailedWriteLeavesTheEarlierFile) {
  write_file(path, "old");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{10, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string message = test::error_of([&] { write_file(path, std::string(100, 'x')); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(message, HasSubstr(path.string() + " was not written"));
  EXPECT_EQ(read_file(path, 100), "old");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Files, WritingGoesThroughALink) {
  const fs::path target = folder.write("target", "old");
  fs::create_symlink("target", path);
  write_file(path, "new");
  EXPECT_EQ(read_file(target, 100), "new");
  fs::remove(target);
  write_file(path, "made");
  EXPECT_EQ(read_file(target, 100), "made");
  EXPECT_TRUE(fs::is_symlink(path));
}

TEST_F(Files, WritingKeepsTheModeAndTheOwner) {
  write_file(path, "old");
  const uid_t owner = geteuid() == 0 && chown(path.c_str(), 123, 456) == 0 ? 123 : geteuid();
  for (const mode_t mode : {0600, 0664, 0751}) {
    ASSERT_EQ(chmod(path.c_str(), mode), 0);
    struct stat before{}, after{};
    ASSERT_EQ(stat(path.c_str(), &before), 0);
    write_file(path, "new");
    ASSERT_EQ(stat(path.c_str(), &after), 0);
    EXPECT_EQ(std::tuple(after.st_mode & ALLPERMS, after.st_uid, after.st_gid), std::tuple(mode, owner, before.st_gid));
  }
}

class Frozen : public Files {
 protected:
  static std::string contents_of(const FrozenFile& file) {
    std::string text(file.size(), 0);
    file.read(0, std::as_writable_bytes(std::span(text)));
    return text;
  }

  // An old time, since a coarse clock may not tick between two writes.
  FrozenFile open() const {
    write_file(path, "first");
    fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(1));
    return FrozenFile(path);
  }

  void overwrite() const { OpenFile(path, O_WRONLY).write("other"); }

  const std::vector<std::function<void()>> writes{[this] { overwrite(); }, [this] { fs::resize_file(path, 2); }};
  const std::vector<std::function<void()>> harmless{[this] { fs::remove(path); }, [this] { write_file(path, "other"); },
                                                    [this] { fs::rename(path, folder.path() / "moved"); },
                                                    [this] { fs::permissions(path, fs::perms::owner_all); }};
};

TEST_F(Frozen, AFileGivesWhatItHeldOrAnError) {
  for (const auto& change : harmless) {
    const FrozenFile file = open();
    change();
    EXPECT_EQ(contents_of(file), "first");
  }
  for (const auto& change : writes) {
    FrozenFile file = open();
    change();
    EXPECT_ERROR(contents_of(file), path.string() + ": the file was written to");
    EXPECT_ERROR(file.take_snapshot(), "the file was written to");
  }
}

TEST_F(Frozen, SettingTheTimeBackHidesNoWrite) {
  const FrozenFile file = open();
  const auto time = fs::last_write_time(path);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));  // A tick of the coarsest clock.
  overwrite();
  fs::last_write_time(path, time);
  EXPECT_ERROR(contents_of(file), "the file was written to");
}

TEST_F(Frozen, ASnapshotOutlastsAnyWriteEvenWithNoRoomOnDisk) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  for (const rlimit limit : {usual, rlimit{1, usual.rlim_max}}) {
    for (const auto& change : writes) {
      FrozenFile file = open();
      setrlimit(RLIMIT_FSIZE, &limit);
      file.take_snapshot();
      setrlimit(RLIMIT_FSIZE, &usual);
      change();
      EXPECT_EQ(contents_of(file), "first");
      EXPECT_EQ(file_count(), 1);
    }
  }
}

TEST_F(Files, PipesAreWrittenAndRead) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  write_file(fmt::format("/dev/fd/{}", ends[1]), "through");
  close(ends[1]);
  EXPECT_EQ(read_file(fmt::format("/dev/fd/{}", ends[0]), 100), "through");
  close(ends[0]);
}

TEST_F(Files, UnwritablePlacesAreNamedBeforehand) {
  EXPECT_ERROR(check_writable(path / "inner"), "file/inner: cannot write in its folder: No such file");
  EXPECT_ERROR(check_writable(folder.path()), "found a folder");
  EXPECT_ERROR(write_file(folder.write("plain", "") / "inner", ""), "Not a directory");
  check_writable(path);
  EXPECT_FALSE(fs::exists(path));
}

TEST_F(Files, UnreadableFilesAreNamed) {
  EXPECT_ERROR(read_file(path, 100), path.string() + ": cannot open: No such file");
  EXPECT_ERROR(read_file(folder.path(), 100), "Is a directory");
  EXPECT_ERROR(read_file(folder.write("long", "12345"), 4), "long: expected at most 4 bytes");
  EXPECT_ERROR(read_file("/dev/zero", 100), "expected at most 100 bytes");
  EXPECT_ERROR(read_json(folder.write("tokenizer.json", test::kLfsPointer)), "tokenizer.json is a Git LFS pointer");
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_ERROR(read_json(path), "expected JSON, found nothing");
}

TEST(Json, AcceptsABomAndCrlf) { EXPECT_EQ(parse_json("\xEF\xBB\xBF{\r\n\"a\": 1\r\n}\r\n", "f")["a"], 1); }

TEST(Json, SaysWhereTextIsMalformed) {
  EXPECT_ERROR(parse_json("{\n\"a\": 1,\n}", "f.json"), "f.json: not valid JSON: parse error at line 3, column 1");
  EXPECT_ERROR(parse_json("[1e999]", "f.json"), "f.json: not valid JSON: number overflow");
  EXPECT_ERROR(parse_json("[NaN, -Infinity, x]", "f.json"), "line 1, column 18");
  for (const char* text : {"[-NaN]", "[1NaN]", "[NaNa]", "[nan]", "[Inf]", "[+Infinity]", "{NaN: 1}", "[--Infinity]"})
    EXPECT_ERROR(parse_json(text, "f.json"), "f.json: not valid JSON");
  EXPECT_LT(test::error_of([] { parse_json('"' + std::string(100'000, 'x'), "f.json"); }).size(), 300);
}

TEST(Json, ReadsTheNonFiniteNumbersThatPythonWrites) {
  const std::string text =
      R"([NaN,Infinity, -Infinity, {"__float__": "-Infinity"}, "NaN", "\" NaN \\", -1, {"a":NaN}])";
  for (const nlohmann::json& list : {parse_json(text, "f"), parse_json(parse_json(text, "f").dump(), "f")}) {
    EXPECT_THAT(non_finite_number(list[0]), testing::Optional(testing::IsNan()));
    EXPECT_EQ(non_finite_number(list[1]), INFINITY);
    EXPECT_EQ(non_finite_number(list[2]), -INFINITY);
    EXPECT_EQ(non_finite_number(list[3]), -INFINITY);
    EXPECT_EQ(list[4], "NaN");
    EXPECT_FALSE(non_finite_number(list[4]));
    EXPECT_EQ(list[5], "\" NaN \\");
    EXPECT_EQ(list[6], -1);
  }
  EXPECT_NO_THROW(check_unique_keys(text, "f"));
}

TEST(Json, RefusesDeepNestingButNotBracketsInStrings) {
  EXPECT_ERROR(parse_json(std::string(100'000, '[') + std::string(100'000, ']'), "f"), "nested at most 128 deep");
  EXPECT_TRUE(parse_json(std::string(128, '[') + std::string(128, ']'), "f").is_array());
  EXPECT_EQ(parse_json(R"(["\\", "\")" + std::string(1000, '[') + "\"]", "f").size(), 2);
}

TEST(Json, FindsRepeatedKeysWithinOneObjectOnly) {
  EXPECT_NO_THROW(check_unique_keys(R"({"a": {"a": 1, "b": [{"c": 1}, {"c": 2}]}, "b": {"a": 1}})", "f"));
  EXPECT_ERROR(check_unique_keys(R"({"a": {"b": 1}, "\u0061": 2})", "f"), "\"a\" appears twice");
  EXPECT_ERROR(check_unique_keys(R"({"a": {"b": 1, "b": 1}})", "f"), "\"b\" appears twice");
}

Config config_of(std::string_view json) { return Config::parse(json, "config.json"); }

TEST(Config, ReadsValuesAndFallsBackForMissingOrNull) {
  const Config config = config_of(R"({"n": 6, "eps": 1e-12, "on": true, "act": "gelu", "list": ["A"], "none": null})");
  EXPECT_EQ(config.integer("n", 0, 6, 6), 6);
  EXPECT_EQ(config.number("eps", 0), 1e-12);
  EXPECT_EQ(config.number("n", 0), 6);
  EXPECT_TRUE(config.flag("on", false));
  EXPECT_EQ(config.text("act", ""), "gelu");
  EXPECT_THAT(config.texts("list"), ElementsAre("A"));
  EXPECT_TRUE(config.has("n"));
  for (const char* key : {"none", "missing"}) {
    EXPECT_FALSE(config.has(key));
    EXPECT_EQ(config.integer(key, 7, 0, 9), 7);
    EXPECT_EQ(config.number(key, 0.5), 0.5);
    EXPECT_TRUE(config.flag(key, true));
    EXPECT_EQ(config.text(key, "relu"), "relu");
    EXPECT_TRUE(config.texts(key).empty());
  }
}

TEST(Config, NamesAValueOfTheWrongKind) {
  for (const std::string value : {"0", "-1", "10", "1.5", "\"3\"", "true", "4294967297", "18446744073709551615"})
    EXPECT_ERROR(config_of("{\"n\": " + value + "}").integer("n", 1, 1, 9),
                 "config.json: \"n\": expected an integer from 1 to 9, found " + value);
  const Config config = config_of(R"({"x": [1]})");
  EXPECT_ERROR(config.number("x", 0), "expected a number, found [1]");
  EXPECT_ERROR(config.flag("x", false), "expected true or false");
  EXPECT_ERROR(config.text("x", ""), "expected a string");
  EXPECT_ERROR(config.texts("x"), "expected a list of strings");
  EXPECT_ERROR(config_of("[]"), "config.json: expected a JSON object");
}

TEST(Config, RefusesANonFiniteNumberOnlyWhereItIsUsed) {
  for (const std::string word : {"NaN", "Infinity", "-Infinity"}) {
    for (const std::string& value : {word, R"({"__float__": ")" + word + "\"}"}) {
      const Config config = config_of(R"({"n": 2, "x": )" + value + "}");
      EXPECT_EQ(config.number("n", 0), 2);
      EXPECT_ERROR(config.number("x", 0), "\"x\": expected a number, found " + word);
      EXPECT_ERROR(config.integer("x", 1, 1, 9), "\"x\": expected an integer from 1 to 9, found " + word);
    }
  }
}

TEST(Config, NamesTheLabels) {
  EXPECT_THAT(config_of("{}").labels(2), ElementsAre("LABEL_0", "LABEL_1"));
  EXPECT_THAT(config_of(R"({"num_labels": 1})").labels(2), ElementsAre("LABEL_0"));
  EXPECT_THAT(config_of(R"({"id2label": {"1": "yes", "0": "no", "2": 5}})").labels(2), ElementsAre("no", "yes", "5"));
  EXPECT_ERROR(config_of(R"({"id2label": {"1": "a", "2": "b"}})").labels(2), "from 0 to 1, found none for 0");
  EXPECT_ERROR(config_of(R"({"num_labels": 2000000000})").labels(2), "\"num_labels\": expected an integer");
}

}  // namespace
}  // namespace floorline
