#include "engine/python/capture/numpy/library_calls.h"

#include <algorithm>
#include <array>

#include "engine/python/api/imports.h"
#include "engine/python/api/numpy_habits.h"
#include "engine/python/capture/call_operands.h"
#include "engine/python/capture/numpy/call_nodes.h"
#include "engine/python/capture/numpy/counts.h"
#include "engine/python/capture/numpy/fourier.h"
#include "engine/python/capture/numpy/functions.h"
#include "engine/python/capture/numpy/linalg.h"
#include "engine/python/capture/numpy/scipy_calls.h"
#include "engine/python/capture/numpy/searches.h"
#include "engine/python/capture/numpy/tensors.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

struct Called {
  std::string_view name;
  Habit habit = Habit::pure;
};

// clang-format off
constexpr auto called_functions = std::to_array<Called>({
    {"numpy.argpartition"}, {"numpy.argsort"}, {"numpy.array_equal"}, {"numpy.average"}, {"numpy.bartlett"},
    {"numpy.blackman"}, {"numpy.block"}, {"numpy.choose"}, {"numpy.convolve"}, {"numpy.corrcoef"},
    {"numpy.correlate"}, {"numpy.cov"}, {"numpy.cross"}, {"numpy.cumprod"}, {"numpy.delete"},
    {"numpy.diagflat"}, {"numpy.digitize"}, {"numpy.dot"}, {"numpy.ediff1d"}, {"numpy.einsum"},
    {"numpy.fft.fft"}, {"numpy.fft.fft2"}, {"numpy.fft.fftfreq"}, {"numpy.fft.fftn"},
    {"numpy.fft.fftshift"}, {"numpy.fft.hfft"}, {"numpy.fft.ifft"}, {"numpy.fft.ifft2"},
    {"numpy.fft.ifftn"}, {"numpy.fft.ifftshift"}, {"numpy.fft.ihfft"}, {"numpy.fft.irfft"},
    {"numpy.fft.irfft2"}, {"numpy.fft.irfftn"}, {"numpy.fft.rfft"}, {"numpy.fft.rfft2"},
    {"numpy.fft.rfftfreq"}, {"numpy.fft.rfftn"}, {"numpy.geomspace"}, {"numpy.gradient"}, {"numpy.hamming"},
    {"numpy.hanning"}, {"numpy.histogram"},  {"numpy.i0"}, {"numpy.inner"},
    {"numpy.insert"}, {"numpy.interp"}, {"numpy.iscomplex"}, {"numpy.isin"}, {"numpy.isreal"},
    {"numpy.kron"}, {"numpy.lexsort"}, {"numpy.linalg.cholesky"}, {"numpy.linalg.cond"},
    {"numpy.linalg.det"}, {"numpy.linalg.eigh"}, {"numpy.linalg.eigvalsh"}, {"numpy.linalg.inv"},
    {"numpy.linalg.matrix_power"}, {"numpy.linalg.matrix_rank"}, {"numpy.linalg.multi_dot"},
    {"numpy.linalg.norm"}, {"numpy.linalg.pinv"}, {"numpy.linalg.qr"}, {"numpy.linalg.slogdet"},
    {"numpy.linalg.solve"}, {"numpy.linalg.svd"}, {"numpy.linalg.svdvals"}, {"numpy.linspace"},
    {"numpy.logspace"}, {"numpy.max"}, {"numpy.mean"}, {"numpy.median"}, {"numpy.min"}, {"numpy.nanargmax"},
    {"numpy.nanargmin"}, {"numpy.nancumsum"}, {"numpy.nanmax"}, {"numpy.nanmean"}, {"numpy.nanmedian"},
    {"numpy.nanmin"}, {"numpy.nanpercentile"}, {"numpy.nanquantile"}, {"numpy.nanstd"}, {"numpy.nanvar"},
    {"numpy.pad"}, {"numpy.partition"}, {"numpy.percentile"}, {"numpy.polyfit"}, {"numpy.polyval"},
    {"numpy.prod"}, {"numpy.quantile"}, {"numpy.ravel_multi_index"}, {"numpy.resize"}, {"numpy.round"},
    {"numpy.searchsorted"}, {"numpy.select"}, {"numpy.sinc"}, {"numpy.sort"}, {"numpy.std"}, {"numpy.sum"},
    {"numpy.take_along_axis"}, {"numpy.trapezoid"}, {"numpy.tri"}, {"numpy.tril_indices"},
    {"numpy.triu_indices"}, {"numpy.unwrap"}, {"numpy.vander"}, {"numpy.var"}, {"numpy.vdot"},
    {".argpartition"}, {".argsort"}, {".cumprod"}, {".dot"}, {".max"}, {".mean"}, {".min"}, {".prod"},
    {".round"}, {".searchsorted"}, {".std"}, {".sum"}, {".var"}, {"ufunc.accumulate"}, {"ufunc.reduce"},
    {"ufunc.reduceat"}, {"numpy.linalg.lstsq"}, {"numpy.linalg.vector_norm"}, {"numpy.unravel_index"},
    {"numpy.diff"}, {"numpy.take"}, {".take"},

    {"numpy.arange", Habit::counts_items}, {"numpy.argwhere", Habit::counts_items},
    {"numpy.bincount", Habit::counts_items}, {"numpy.compress", Habit::counts_items},
    {"numpy.extract", Habit::counts_items}, {"numpy.intersect1d", Habit::counts_items},
    {"numpy.repeat", Habit::counts_items}, {"numpy.setdiff1d", Habit::counts_items},
    {"numpy.union1d", Habit::counts_items}, {"numpy.unique", Habit::counts_items},
    {".repeat", Habit::counts_items},

    {"numpy.put", Habit::writes}, {"numpy.putmask", Habit::writes}, {".sort", Habit::writes},
    {".partition", Habit::writes}, {"ufunc.at", Habit::writes},

    {"math.comb", Habit::plain}, {"math.dist", Habit::plain}, {"math.factorial", Habit::plain},
    {"math.frexp", Habit::plain}, {"math.fsum", Habit::plain}, {"math.gamma", Habit::plain},
    {"math.gcd", Habit::plain}, {"math.hypot", Habit::plain}, {"math.isclose", Habit::plain},
    {"math.isqrt", Habit::plain}, {"math.lcm", Habit::plain}, {"math.ldexp", Habit::plain},
    {"math.lgamma", Habit::plain}, {"math.log", Habit::plain}, {"math.modf", Habit::plain},
    {"math.perm", Habit::plain}, {"math.remainder", Habit::plain}, {"builtins.round", Habit::plain},
});
// clang-format on

py::object method_named(const std::string& name) {
  PyTypeObject* type = name.starts_with("ufunc.") ? &PyUFunc_Type : &PyArray_Type;
  return py::handle(reinterpret_cast<PyObject*>(type)).attr(name.substr(name.find('.') + 1).c_str());
}

/// Null unless a routine can do the call without entering Python.
Var try_without_python(Tracer& tracer, const std::string& name, const Arguments& arguments) {
  const size_t nodes_before = tracer.builder.nodes_since_mark().size();
  tracer.begin_op(name);
  try {
    for (const auto capture : {call_linalg_loop, call_fft_loops, call_table_search, call_count}) {
      if (Var result = capture(tracer, name, arguments)) return result;
    }
  } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): Python's function takes any arguments.
  }
  tracer.builder.roll_back(nodes_before);
  return nullptr;
}

bool has_tensor(Tracer& tracer, const Arguments& arguments) {
  return std::ranges::any_of(arguments.positional, [&](Var each) { return is_tensor(tracer, each); }) ||
         std::ranges::any_of(arguments.keywords,
                             [&](const auto& named) { return is_tensor(tracer, named.second); });
}

Arguments payloads_of(Tracer& tracer, Arguments arguments) {
  for (Var& each : arguments.positional) each = placed(tracer, each, false);
  for (auto& [name, each] : arguments.keywords) each = placed(tracer, each, false);
  return arguments;
}

}  // namespace

Var call_library_function(Tracer& tracer, const std::string& name, py::handle function,
                          const Arguments& arguments) {
  const bool folds_list = name == "builtins.min" || name == "builtins.max" || name == "builtins.sum";
  if (folds_list && arguments.positional.size() == 1 && arguments.keywords.empty()) {
    return call_on_list(tracer, name, function, arguments.positional[0]);
  }
  const auto* row = std::ranges::find(called_functions, name, &Called::name);
  if (row == called_functions.end()) return nullptr;
  const auto add_node = [&](const Arguments& given) {
    if (Var result = try_without_python(tracer, name, given)) return result;
    return add_call_node(tracer, name,
                         function ? py::reinterpret_borrow<py::object>(function) : method_named(name),
                         row->habit, given);
  };
  if (!has_tensor(tracer, arguments)) return add_node(arguments);
  // As the executor does it: on the payloads, with tensors for results.
  const bool is_dispatched = name.starts_with('.') || (function && is_array_function(function.ptr()));
  if (!is_dispatched || row->habit == Habit::writes || tracer.has_resident() ||
      arguments.positional.empty() || !is_tensor(tracer, arguments.positional[0])) {
    throw Unsupported(Why::call_not_foreseen, name);
  }
  return capture_op(tracer, {traits_of_function(name.substr(name.find('.') + 1))}, arguments,
                    [&](const Arguments& cast) { return add_node(payloads_of(tracer, cast)); });
}

Var lower_or_call(Tracer& tracer, const std::string& name, py::handle function, const Arguments& arguments,
                  const std::function<Var()>& lower) {
  const size_t nodes_before = tracer.builder.nodes_since_mark().size();
  // It may have begun to run a generator, which cannot be taken back.
  const bool has_generator = std::ranges::any_of(
      arguments.positional, [](Var each) { return std::holds_alternative<var::Generator>(each->state); });
  if (has_generator || !may_have_call_nodes(tracer)) return lower();
  try {
    return lower();
  } catch (const Unsupported& refusal) {
    // A lowering is better than a call, if constants are all that it lacks and they can be had.
    const bool may_get_constants = dynamic_cast<const NeedsConstant*>(&refusal) != nullptr &&
                                   name.starts_with("numpy.") && tracer.has_input_sizes() &&
                                   !tracer.starts_in_loop() && !tracer.hints.fixes_sizes;
    if (may_get_constants) throw;
    tracer.builder.roll_back(nodes_before);
    try {
      if (Var result = call_library_function(tracer, name, function, arguments)) return result;
    } catch (const Unsupported&) {
      // What the lowering said is more to the point, unless there is none.
      if (refusal.reason.code() == Why::call || refusal.reason.code() == Why::method_call) throw;
    }
    throw;
  }
}

Var index_numpy_helper(Tracer& tracer, Var container, Var index) {
  if (tracer.as<var::Object>(container) == nullptr || !may_have_call_nodes(tracer) || !is_numpy_imported()) {
    return nullptr;
  }
  const auto helper = py::reinterpret_borrow<py::object>(tracer.object_of(container));
  for (const char* name : {"c_", "mgrid", "r_"}) {
    if (PyDict_GetItemString(PyModule_GetDict(numpy().module.ptr()), name) != helper.ptr()) continue;
    const std::string full = std::string("numpy.") + name;
    // A lone string names variables of the caller's frame.
    if (tracer.as<var::Constant>(index) != nullptr) throw Unsupported(Why::call, full);
    tracer.observe({.kind = Guard::Kind::is_object, .subject = container->slot.value(), .object = helper});
    return add_call_node(tracer, full, import_module("_operator").attr("getitem"), Habit::pure,
                         {{tracer.make(var::Constant{helper}), index}, {}});
  }
  return nullptr;
}

std::vector<std::string> called_names() {
  std::vector<std::string> names;
  for (const Called& row : called_functions) {
    std::string& name = names.emplace_back(row.name);
    if (name.starts_with("numpy.")) name = "np" + name.substr(name.find('.'));
    if (name.starts_with("builtins.")) name.erase(0, name.find('.') + 1);
  }
  std::ranges::copy(scipy_names(), std::back_inserter(names));
  std::ranges::sort(names);
  return names;
}

}  // namespace jitscope::python
