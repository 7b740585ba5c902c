#include "weights/checkpoint.h"

#include <fstream>
#include <numeric>
#include <thread>

#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "weights/hub/folder_or_hub.h"
#include "weights/safetensors.h"

namespace floorline {
namespace {

using testing::ElementsAre;

Tensor tensor_of(const std::vector<float>& values, DType dtype = DType::kF32) {
  std::vector<std::byte> bytes(values.size() * size_of(dtype));
  convert_from_float(dtype, values.data(), bytes.data(), values.size());
  return Tensor({dtype, {std::ssize(values)}, bytes});
}

std::vector<float> values_of(const WeightSource& source, const std::vector<std::string>& names, int64_t count = 1) {
  const Parameter parameter{names, {count}};
  source.check(parameter);
  std::vector<float> values(count);
  source.read(parameter, 0, values);
  return values;
}

int64_t resident_kilobytes() {
  std::ifstream mappings("/proc/self/smaps_rollup");
  std::string line;
  while (std::getline(mappings, line) && !line.starts_with("Rss:")) continue;
  return std::stoll(line.substr(4));
}

class Checkpoint : public testing::Test {
 protected:
  void save(const TensorMap& tensors, const char* file = "model.safetensors") const {
    write_safetensors(folder.path() / file, tensors);
  }
  void save_index(const std::string& weight_map) const {
    folder.write("model.safetensors.index.json", R"({"metadata": {}, "weight_map": )" + weight_map + "}");
  }
  std::unique_ptr<WeightSource> open() const { return open_checkpoint(*open_model_files(folder.path()), "bert"); }

  test::ScratchFolder folder;
};

TEST_F(Checkpoint, ReadsEachTensorInItsOwnType) {
  const std::vector<float> values{0.5, -3, 64};
  save({{"a", tensor_of(values)}, {"b", tensor_of(values, DType::kF16)}, {"c", tensor_of(values, DType::kBF16)}});
  const auto source = open();
  for (const char* name : {"a", "b", "c"}) {
    EXPECT_EQ(values_of(*source, {name}, 3), values);
    std::vector<float> piece(2);
    source->read({{name}, {3}}, 1, piece);
    EXPECT_THAT(piece, ElementsAre(-3, 64));
    EXPECT_THROW(source->read({{name}, {3}}, 2, piece), std::logic_error);
  }
}

TEST_F(Checkpoint, MatchesNamesWithOrWithoutThePrefix) {
  save({{"bert.with", tensor_of({1})},
        {"without", tensor_of({2})},
        {"bertish.other", tensor_of({3})},
        {"all", tensor_of({4})},
        {"bert.all", tensor_of({5})}});
  const auto source = open();
  for (const std::string prefix : {"", "bert."}) {
    EXPECT_THAT(values_of(*source, {prefix + "with"}), ElementsAre(1));
    EXPECT_THAT(values_of(*source, {prefix + "without"}), ElementsAre(2));
    EXPECT_FALSE(source->has({{prefix + "other"}}));
  }
  EXPECT_THAT(values_of(*source, {"bert.all"}), ElementsAre(5));
}

TEST_F(Checkpoint, MatchesOldNormNamesAndTiedNames) {
  save({{"bert.x.LayerNorm.gamma", tensor_of({1})},
        {"bert.x.LayerNorm.beta", tensor_of({2})},
        {"y.gamma", tensor_of({3})}});
  const auto source = open();
  EXPECT_THAT(values_of(*source, {"x.LayerNorm.weight"}), ElementsAre(1));
  EXPECT_THAT(values_of(*source, {"bert.x.LayerNorm.bias"}), ElementsAre(2));
  EXPECT_FALSE(source->has({{"y.weight"}}));
  EXPECT_THAT(values_of(*source, {"absent", "y.gamma", "x.LayerNorm.bias"}), ElementsAre(3));
}

TEST_F(Checkpoint, NamesATensorThatCannotBeUsed) {
  save({{"bert.w", tensor_of({1, 2})}, {"position_ids", Tensor({1}, std::vector<int64_t>{0})}});
  const auto source = open();
  EXPECT_ERROR(
      source->check({{"w"}, {1, 2}}),
      fmt::format("{0}/model.safetensors: tensor \"bert.w\": expected shape [1, 2] from {0}/config.json, found "
                  "[2]. Use the config.json that came with these weights.",
                  folder.path().string()));
  EXPECT_ERROR(source->check({{"classifier.bias"}, {2}}), "model.safetensors: tensor \"classifier.bias\" is missing");
  EXPECT_ERROR(source->check({{"position_ids"}, {1}}), "expected F32, F16 or BF16, found I64");
}

TEST_F(Checkpoint, ReadsShards) {
  save({{"bert.a", tensor_of({1})}, {"bert.b", tensor_of({-1})}}, "one.safetensors");
  save({{"bert.b", tensor_of({2})}}, "two.safetensors");
  save_index(R"({"bert.a": "one.safetensors", "bert.b": "two.safetensors", "tied": "two.safetensors"})");
  const auto source = open();
  EXPECT_THAT(values_of(*source, {"tied", "a"}), ElementsAre(1));
  EXPECT_THAT(values_of(*source, {"b"}), ElementsAre(2));
  EXPECT_ERROR(source->check({{"b"}, {5}}), "two.safetensors: tensor \"bert.b\"");

  std::filesystem::remove(folder.path() / "two.safetensors");
  EXPECT_ERROR(open(), "has no two.safetensors");
}

TEST_F(Checkpoint, RefusesAMalformedIndexAndOneThatLeadsOutside) {
  for (const std::string shard : {R"("../x")", R"("a/../../x")", R"("/x")", R"("")", R"("..\u0000")", "1"}) {
    save_index("{\"a\": " + shard + "}");
    EXPECT_ERROR(open(), "expected the name of a file in the same folder, found " + shard);
  }
  save_index("[]");
  EXPECT_ERROR(open(), "expected a \"weight_map\"");
}

TEST_F(Checkpoint, SaysWhenThereAreNoSafetensors) {
  EXPECT_ERROR(open(), folder.path().string() + " has no model.safetensors");
  folder.write("pytorch_model.bin", "");
  EXPECT_ERROR(open(), "To convert it");
  std::filesystem::create_symlink("gone", folder.path() / "model.safetensors");
  EXPECT_ERROR(open(), "model.safetensors: cannot open");
}

TEST_F(Checkpoint, ReadingLeavesNothingResident) {
  constexpr int64_t kCount = 8 << 20, kPiece = 1 << 16;
  save({{"w", Tensor::zeros({kCount})}});
  std::vector<float> piece(kPiece);
  const int64_t before = resident_kilobytes();
  const auto source = open();
  for (int64_t first = 0; first < kCount; first += kPiece) source->read({{"w"}, {kCount}}, first, piece);
  EXPECT_LT(resident_kilobytes() - before, kCount * 4 / 1024 / 8);
}

TEST_F(Checkpoint, ThreadsReadPieces) {
  constexpr int64_t kCount = 2 << 20, kPiece = 1 << 16, kThreads = 4;
  std::vector<float> expected(kCount), found(kCount, -1);
  std::iota(expected.begin(), expected.end(), 0.0F);
  save({{"w", Tensor({kCount}, expected)}});
  const auto source = open();

  std::vector<std::jthread> threads(kThreads);
  for (int64_t thread = 0; thread < kThreads; ++thread)
    threads[thread] = std::jthread([&, thread] {
      for (int64_t first = thread * kPiece; first < kCount; first += kThreads * kPiece)
        source->read({{"w"}, {kCount}}, first, std::span(found).subspan(first, kPiece));
    });
  threads.clear();
  EXPECT_TRUE(found == expected);
}

}  // namespace
}  // namespace floorline
