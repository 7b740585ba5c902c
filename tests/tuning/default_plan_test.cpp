// Models as the libraries open them, with the real kernels.

#include <gmock/gmock.h>

#include <fstream>

#include "engine/api/settings.h"
#include "engine/graph/scope_name.h"
#include "engine/models/source.h"
#include "engine/passes/composite.h"
#include "engine/runtime/tuning_tasks.h"
#include "kernels/workbench/shape_text.h"
#include "tests/emulator/machine.h"
#include "tests/engine/tiny_models.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/tuning/scripted_gpu.h"

namespace floorline::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

class DefaultPlan : public testing::Test {
 protected:
  DefaultPlan() { gpu->script.own_kernel_us = 2100; }  // Too long for a graph, which saves emulated launches.

  ModelOptions options_of(v1::LoadOptions options) {
    lines.clear();
    options.dtype = "fp16";
    options.on_progress = [this](const std::string& line) { lines.push_back(line); };
    ModelOptions made = model_options_for(options, gpu->info());
    made.tuning.folder = folder.path();
    made.tuning.clock = gpu->clock();
    return made;
  }

  // Checks the logits, and returns "op=variant" for each step.
  std::vector<std::string> classify(const std::shared_ptr<const Model>& model) {
    Executor executor(model);
    Batch batch = bert.inputs();
    batch.erase("labels");
    executor.run(batch);
    EXPECT_LE(relative_error(*executor.output("logits"), bert.expected().at("logits"), batch), 2e-2);
    return steps_of(executor.plan());
  }

  static std::vector<std::string> steps_of(const Plan& plan) {
    std::vector<std::string> steps;
    steps.reserve(plan.steps.size());
    for (size_t i = 0; i < plan.steps.size(); ++i)
      steps.push_back(fmt::format("{}={}", name_of(plan.graph.nodes[i].op), plan.steps[i].kernel.name));
    return steps;
  }

  static PlanKey sentence_of(int tokens, bool is_dense = false) {
    return {.capacity = {.sequences = 1, .tokens = tokens, .longest = tokens, .is_dense = is_dense}};
  }

  std::shared_ptr<ScriptedGpu> gpu = std::make_shared<ScriptedGpu>();
  TinyModel bert = tiny_model("tiny-bert", Head::kSequenceClassification);
  ScratchFolder folder;
  std::vector<std::string> lines;
};

TEST_F(DefaultPlan, IsTunedOnceAndGivesPytorchsLogits) {
  gpu->script.own_kernel_us = 1500;
  EXPECT_THAT(classify(bert.load(gpu, options_of({.tune = "cached"}))), Contains("linear=cublaslt"));
  EXPECT_THAT(lines, IsEmpty());

  const std::vector<std::string> tuned = classify(bert.load(gpu, options_of({})));
  EXPECT_THAT(tuned, Not(Contains("linear=cublaslt")));
  EXPECT_THAT(tuned, Contains(StartsWith("norm_linear=")));
  EXPECT_THAT(lines, Contains(StartsWith("tuning norm_linear")));
  EXPECT_THAT(lines, Each(Not(HasSubstr("unfinished"))));

  EXPECT_EQ(classify(bert.load(gpu, options_of({}))), tuned);
  EXPECT_THAT(lines, IsEmpty());
  EXPECT_THAT(classify(bert.load(gpu, options_of({.tune = "off"}))), Contains("linear=cublaslt"));
}

TEST_F(DefaultPlan, KeepsTheLibraryWhereNothingIsFaster) {
  gpu->script.own_kernel_us = 10'000;
  gpu->script.library_kernel_us = 1000;
  const std::vector<std::string> steps = classify(bert.load(gpu, options_of({})));
  EXPECT_THAT(lines, Contains(StartsWith("tuning linear")));
  EXPECT_THAT(steps, Contains("linear=cublaslt"));
}

TEST_F(DefaultPlan, TunesNoMoreForAnotherLengthOrWithATableThatBenchMade) {
  gpu->script.own_kernel_us = 20'000;  // So that the fewest rounds fill the time.
  gpu->script.library_kernel_us = 30'000;
  bert.load(gpu, options_of({.tune = "on"}))->plan(sentence_of(16, true));
  const std::filesystem::path file = folder.path() / "tuning-scripted-gpu-4-multiprocessors.json";
  const std::string name = file.filename();
  std::string text;
  ASSERT_TRUE(std::getline(std::ifstream(file), text, '\0'));
  std::filesystem::remove(file);

  const EmbeddedFile table{name, text};
  ModelOptions options = options_of({});
  options.tuning.tables = {&table, 1};
  const auto model = bert.load(gpu, options);
  for (const int tokens : {9, 14}) {
    const std::vector<std::string> steps = steps_of(*model->plan(sentence_of(tokens)));
    EXPECT_THAT(steps, Contains(StartsWith("norm_linear=")));
    EXPECT_THAT(steps, Not(Contains("linear=cublaslt")));
  }
  EXPECT_THAT(lines, IsEmpty());
}

TEST_F(DefaultPlan, GeneratesTransformersTokens) {
  ModelOptions options = options_of({});
  options.precision = Precision::kFp32;
  Generator generator(tiny_model("tiny-gpt2", Head::kCausalLm).load(gpu, options), {.max_new_tokens = 3});
  generator.load(read_fixture("tiny-gpt2", "prompts"));
  const Tensor expected = read_fixture("tiny-gpt2", "greedy").at("new_tokens");
  EXPECT_THAT(generator.generate({}).front(),
              ElementsAre(expected.integer(0), expected.integer(1), expected.integer(2)));
  EXPECT_THAT(steps_of(generator.phases().back().plan()), Contains("norm_linear=matrix_vector"));
}

// An outline needs no weights, and nothing is timed, so this is the plan that the tables' order gives.
TEST_F(DefaultPlan, DecodesALlamaLayerInFiveSteps) {
  DeviceInfo h100 = gpu->info();
  h100.compute_capability = 90;
  h100.multiprocessors = 132;
  h100.has_wgmma = true;
  const auto options = std::make_shared<const ModelOptions>(ModelOptions{.precision = Precision::kBf16});
  const Chooser chooser{options->kernels, h100, [](const Op& op) { return kernels_for(op, DeviceKind::kCuda); },
                        [](const Op&, const Kernel&) { return std::optional<std::string>(); },
                        [](const Op&, std::span<const Kernel>) { return KernelTimes(); }};
  const ModelSource source("preset:llama-1b");
  const Network network = build_network(source.config(), *source.weights(true), Head::kCausalLm);

  for (const auto& [sequences, variant] : {std::pair{1, "matrix_vector"}, {16, "skinny"}}) {
    const PlanKey key = generation_keys({.sequences = sequences, .tokens = sequences, .longest = 1}, 256, {}).back();
    Graph graph = outline_plan(network, key, options, DeviceKind::kCuda).graph;
    form_composites(graph, [&](const Op& op) { return chooser.saving_us(op); });
    std::vector<std::string> steps;
    for (const Node& node : graph.nodes)
      if (is_within(node.scope, "model.layers.15"))
        steps.push_back(fmt::format("{}={}", name_of(node.op), chooser.kernel_for(node.op).name));
    EXPECT_THAT(steps, ElementsAre(fmt::format("rms_linear={}", variant), StartsWith("cached_attention="),
                                   "linear=cublaslt", fmt::format("rms_gated_linear={}", variant), "linear=cublaslt"));
  }
}

TEST_F(DefaultPlan, ThatIsStoppedWhileTuningGoesOnAtTheNextCall) {
  struct Stop {};
  bert = tiny_model("tiny-distilbert", Head::kSequenceClassification);  // It has few candidates.
  int polls_left = 3;
  const auto model = bert.load(gpu, options_of({.poll = [&] {
                                 if (polls_left-- == 0) throw Stop();
                               }}));
  EXPECT_THROW(classify(model), Stop);
  const size_t before = lines.size();
  classify(model);
  EXPECT_GT(lines.size(), before);
  EXPECT_EQ(std::set(lines.begin(), lines.end()).size(), lines.size()) << "a shape was timed twice";
}

TEST_F(DefaultPlan, TimesTheCostliestShapesFirstAndACompositeAfterItsParts) {
  const auto op = [](const Op& kind, const char* shape) {
    return parse_shape(kind, shape, Precision::kFp16, DeviceKind::kCuda);
  };
  std::vector ops{op(Linear{}, "1x768x2"), op(Linear{}, "16x768x3072"), op(Gather{}, "1x768"),
                  op(NormLinear{}, "16x768x3072")};
  ops.insert(ops.end(), 6, op(Linear{}, "16x768x768"));
  const auto order_with = [&](const KernelChoice& choice) {
    const Chooser chooser{choice, gpu->info(), [](const Op& kind) { return kernels_for(kind, DeviceKind::kCuda); }};
    std::vector<std::string> order;
    for (const TuningTask& task : list_tuning_tasks(ops, chooser))
      order.push_back(fmt::format("{} {}", name_of(task.op), shape_text(task.op)));
    return order;
  };
  EXPECT_THAT(order_with({}), ElementsAre("linear 16x768x768", "layer_norm 16x768", "linear 16x768x3072",
                                          "norm_linear 16x768x3072", "linear 1x768x2"));
  EXPECT_THAT(order_with({.family = KernelChoice::Family::kLibrary}), IsEmpty());
}

TEST_F(DefaultPlan, TakesTheCommandsWordsForKernelsAndTuning) {
  EXPECT_FALSE(options_of({}).kernels.takes_experimental);
  EXPECT_TRUE(options_of({.kernels = "experimental"}).kernels.takes_experimental);
  EXPECT_THAT(error_of([&] { options_of({.tune = "of"}); }), HasSubstr("tune: expected one of auto, on, cached, off"));
  EXPECT_THAT(error_of([&] { options_of({.kernels = "linear=quick"}); }), HasSubstr("no variant \"quick\""));
}

TEST(Pdl, IsTheLibrariesDefaultWhereTheGpuAndTheBuildHaveIt) {
  const auto overlaps = [](const char* pdl, int compute_capability, bool has_it, int cuda_version = 12030) {
    const DeviceInfo gpu{.kind = DeviceKind::kCuda,
                         .compute_capability = compute_capability,
                         .cuda_version = cuda_version,
                         .has_dependent_launch = has_it};
    return model_options_for({.pdl = pdl}, gpu).kernel_options.overlaps;
  };
  EXPECT_EQ(v1::LoadOptions().pdl, "auto");
  EXPECT_TRUE(overlaps("auto", 90, true));
  EXPECT_TRUE(overlaps("auto", 120, true));
  EXPECT_FALSE(overlaps("off", 90, true));
  EXPECT_FALSE(overlaps("auto", 90, true, 12020));
  EXPECT_FALSE(overlaps("auto", 80, false));
  EXPECT_FALSE(overlaps("auto", 90, false));  // A build for an earlier GPU.
  EXPECT_THAT(error_of([&] { overlaps("on", 90, false); }), HasSubstr("and a build for it"));
  EXPECT_THAT(error_of([&] { overlaps("yes", 90, true); }), HasSubstr("pdl: expected one of auto, on, off"));
}

class FallingBack : public testing::Test {
 protected:
  ~FallingBack() override { emulator::machine() = original_; }

  // Spoils the machine, and returns the library's warnings.
  std::vector<std::string> warnings_after(const std::function<void(emulator::Machine&)>& spoil, const char* cause) {
    spoil(emulator::machine() = original_);
    std::vector<std::string> warnings;
    const v1::Model model(fixture("tiny-bert"),
                          {.on_warning = [&](const std::string& text) { warnings.push_back(text); }});
    EXPECT_EQ(model.info().device, "cpu");
    EXPECT_THAT(model.info().why_no_gpu, HasSubstr(cause));
    return warnings;
  }

 private:
  emulator::Machine original_ = emulator::machine();
};

TEST_F(FallingBack, ToTheCpuWarnsOfAGpuThatCannotBeUsed) {
  EXPECT_THAT(warnings_after([](auto& machine) { machine.compiled_for = 120; }, "no code"),
              ElementsAre(StartsWith("running on the CPU, since the GPU cannot be used: this build has no code")));
  EXPECT_THAT(warnings_after([](auto& machine) { machine.driver_version = 11000; }, "too old"),
              ElementsAre(HasSubstr("Update it")));
}

TEST_F(FallingBack, ToTheCpuIsNoNewsWhereThereIsNoGpu) {
  EXPECT_THAT(warnings_after([](auto& machine) { machine.driver_version = 0; }, "no NVIDIA driver"), IsEmpty());
  EXPECT_THAT(warnings_after([](auto& machine) { machine.driver_status = cudaErrorNoDevice; }, "sees no GPU"),
              IsEmpty());
}

}  // namespace
}  // namespace floorline::test
