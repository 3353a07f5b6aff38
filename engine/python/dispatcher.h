#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/policy/function_policy.h"
#include "engine/policy/tally.h"
#include "engine/python/captured.h"
#include "engine/runtime/compile_queue.h"

namespace jitscope::python {

/// Serves the calls of one function: tries guards, captures at a miss, and runs the side that the policy
/// picks.
///
/// The interpreter lock protects it. Other threads may enter whenever a call runs or compiles, so a call
/// holds on to its entry, and expects that it may have been evicted afterwards.
class Dispatcher {
 public:
  /// Runs the function under CPython.
  using Eager = PyObject* (*)(PyObject* callable, PyObject* const* arguments, size_t nargsf,
                              PyObject* keyword_names);

  /// `own` is what its decorator set.
  Dispatcher(py::handle function, FunctionInfo info, std::vector<Assignment> own);
  ~Dispatcher();
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  /// Returns a new reference, or null with a Python error set.
  PyObject* call(Eager eager, PyObject* callable, PyObject* const* arguments, size_t nargsf,
                 PyObject* keyword_names);

  /// Whether it has yet to be captured, and its calls are so short that timing them is most of their cost.
  [[nodiscard]] bool is_only_overhead() const;
  /// Says in its stats that later calls are missing from them.
  void note_let_go();

  FunctionStats stats();
  /// Its entries, guards, graphs and kernels, and why it ran in CPython.
  std::string explain();

 private:
  struct Entry {
    EntryAdded added;
    Guards guards;
    CapturedGraph captured;
    std::shared_ptr<CompileJob> job;
    std::optional<EntryCompiled> compiled;
    std::shared_ptr<const Executable> executable;
  };

  /// Calls that pass these guards cannot be captured, so they go straight to CPython.
  struct Fallback {
    Guards guards;
    FellBack why;
  };

  void refresh();
  void announce();
  void report(const Event::What& event);
  void on_policy_event(const Event::What& event);
  void update_standing();
  void note_fallback(FellBack why);

  PyObject* try_graph(const VectorCall& vector_call, Call& call, bool& is_learning);
  std::shared_ptr<Entry> find_entry(Slots& slots, Call& call);
  std::shared_ptr<Entry> capture_entry(Slots& slots, Call& call);
  void report_miss(Slots& slots);
  void mark_inlined(const std::vector<FunctionId>& callees);
  std::optional<FellBack> list_inlined(const std::vector<py::object>& callees, std::vector<FunctionId>& ids);
  void advance_compile(Entry& entry, Call& call);
  void install(Entry& entry, const CompileResult& result);
  void collect_finished_compiles();

  FunctionId id_;
  FunctionInfo info_;
  std::vector<Assignment> own_settings_;
  FunctionPolicy policy_;
  Tally tally_;
  uint64_t settings_version_ = 0;
  uint32_t announced_in_ = 0;
  int threads_ = 1;
  /// The most recently matched comes first.
  std::vector<std::shared_ptr<Entry>> entries_;
  std::vector<std::shared_ptr<const Fallback>> fallbacks_;
  std::vector<FellBack> reasons_;
  std::set<std::string> inlined_into_;
  bool has_been_called_ = false;
  bool is_out_of_budget_ = false;
  bool is_let_go_ = false;
  Standing standing_;
};

/// The dispatcher of a jitted function, or of one that a recording adopted; otherwise null.
Dispatcher* dispatcher_of(PyObject* callable);

}  // namespace jitscope::python
