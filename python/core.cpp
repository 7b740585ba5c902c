// The public C++ API, for floorline/_model.py.

#include <floorline/floorline.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>

namespace floorline {
namespace {

namespace nb = nanobind;

using Given = std::map<std::string, nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>>;
using Pairs = std::vector<std::pair<std::string, std::optional<std::string>>>;

// Taking the GIL may mean a wait for another thread, so it is done seldom.
void raise_pending_signal() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kPause{100};
  thread_local Clock::time_point last = Clock::now();
  if (Clock::now() - last < kPause) return;
  const nb::gil_scoped_acquire gil;
  last = Clock::now();
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

template <typename Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

std::vector<Text> texts_of(const Pairs& pairs) {
  std::vector<Text> texts;
  texts.reserve(pairs.size());
  for (const auto& [text, pair] : pairs) texts.emplace_back(text).pair = pair;
  return texts;
}

Arrays arrays_of(const Given& given) {
  Arrays arrays;
  for (const auto& [name, values] : given) {
    Array& array = arrays[name] = {.shape = {values.shape_ptr(), values.shape_ptr() + values.ndim()}};
    if (values.dtype() == nb::dtype<int64_t>()) {
      const auto* first = static_cast<const int64_t*>(values.data());
      array.integers.assign(first, first + values.size());
    } else if (values.dtype() == nb::dtype<float>()) {
      const auto* first = static_cast<const float*>(values.data());
      array.floats.assign(first, first + values.size());
    } else {
      throw nb::type_error("expected an array of int64 or float32");
    }
  }
  return arrays;
}

template <typename Value>
nb::object numpy_array(std::vector<Value> values, const std::vector<int64_t>& shape) {
  auto kept = std::make_unique<std::vector<Value>>(std::move(values));
  const nb::capsule owner(kept.get(), [](void* owned) noexcept { delete static_cast<std::vector<Value>*>(owned); });
  Value* const data = kept.release()->data();
  const std::vector<size_t> sides(shape.begin(), shape.end());
  return nb::cast(nb::ndarray<nb::numpy, Value>(data, sides.size(), sides.data(), owner));
}

nb::dict dict_of(Arrays arrays) {
  nb::dict made;
  for (auto& [name, array] : arrays)
    made[name.c_str()] = array.floats.empty() ? numpy_array(std::move(array.integers), array.shape)
                                              : numpy_array(std::move(array.floats), array.shape);
  return made;
}

// A message may quote a file's bytes, which need not be UTF-8.
void raise_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("floorline").attr("FloorlineError");
    PyErr_SetObject(type.ptr(), nb::bytes(error.what()).attr("decode")("utf-8", "replace").ptr());
  }
}

void bind_options(nb::module_& module) {
  nb::class_<LoadOptions>(module, "LoadOptions")
      .def(nb::init<>())
      .def_rw("device", &LoadOptions::device)
      .def_rw("dtype", &LoadOptions::dtype)
      .def_rw("head", &LoadOptions::head, nb::arg().none())
      .def_rw("threads", &LoadOptions::threads)
      .def_rw("random_weights", &LoadOptions::random_weights)
      .def_rw("kernels", &LoadOptions::kernels)
      .def_rw("tune", &LoadOptions::tune)
      .def_rw("pdl", &LoadOptions::pdl)
      .def_rw("on_progress", &LoadOptions::on_progress)
      .def_rw("on_warning", &LoadOptions::on_warning)
      .def_rw("on_download", &LoadOptions::on_download);
  nb::class_<RunOptions>(module, "RunOptions")
      .def(nb::init<bool, std::optional<int>, std::optional<int>, std::optional<float>, std::optional<int>,
                    std::optional<float>, int32_t, std::optional<int>, std::optional<std::string>, bool>(),
           nb::arg("truncate") = false, nb::arg("batch") = nb::none(), nb::arg("max_new_tokens") = nb::none(),
           nb::arg("temperature") = nb::none(), nb::arg("top_k") = nb::none(), nb::arg("top_p") = nb::none(),
           nb::arg("seed") = 0, nb::arg("beams") = nb::none(), nb::arg("prompt_name") = nb::none(),
           nb::arg("add_special_tokens") = true);
}

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def("__init__",
           [](Model* self, const std::string& name, LoadOptions options) {
             options.poll = raise_pending_signal;
             without_gil([&] { new (self) Model(name, std::move(options)); });
           })
      .def_prop_ro("model_type", [](const Model& model) { return model.info().model_type; })
      .def_prop_ro("head", [](const Model& model) { return model.info().head; })
      .def_prop_ro("device", [](const Model& model) { return model.info().device; })
      .def_prop_ro("params", [](const Model& model) { return model.info().params; })
      .def_prop_ro("labels", [](const Model& model) { return model.info().labels; })
      .def("run",
           [](const Model& model, const Pairs& texts, const RunOptions& options) {
             nb::list lines;
             for (const Answer& answer : without_gil([&] { return model.run(texts_of(texts), options); }))
               lines.append(answer.json);
             return lines;
           })
      .def("tokenize",
           [](const Model& model, const Pairs& texts, const RunOptions& options) {
             return dict_of(without_gil([&] { return model.tokenize(texts_of(texts), options); }));
           })
      .def("chat_template",
           [](const Model& model) {
             ChatTemplate found = model.chat_template();
             return std::pair(std::move(found.sources), std::move(found.special_tokens));
           })
      .def("forward",
           [](const Model& model, const Given& given) {
             const Arrays inputs = arrays_of(given);
             return dict_of(without_gil([&] { return model.forward(inputs); }));
           })
      .def("generate", [](const Model& model, const Given& given, const RunOptions& options) {
        const Arrays inputs = arrays_of(given);
        return without_gil([&] { return model.generate(inputs, options); });
      });
}

}  // namespace
}  // namespace floorline

NB_MODULE(_core, module) {             // NOLINT(performance-unnecessary-value-param): nanobind gives the signature.
  nanobind::set_leak_warnings(false);  // A model that lives until the interpreter ends is no leak.
  nanobind::register_exception_translator(floorline::raise_error);
  floorline::bind_options(module);
  floorline::bind_model(module);
}
