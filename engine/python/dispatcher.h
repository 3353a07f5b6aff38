#pragma once

#include <map>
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

  [[nodiscard]] FunctionId id() const { return id_; }
  [[nodiscard]] const std::string& name() const { return info_.name; }
  bool is_set_to_eager();
  /// Brings every function's totals for callbacks and graph breaks up to date in the recording.
  static void report_all_detours();

  FunctionStats stats();
  /// Its entries, guards, graphs and kernels, and why it ran in CPython.
  std::string explain();

 private:
  /// A graph from the start of the function, or from the middle, up to where Python is needed.
  struct Segment {
    Guards guards;
    CapturedGraph captured;
    std::shared_ptr<CompileJob> job;
    std::shared_ptr<const Executable> executable;
    /// It could not be captured or compiled, so Python does the work.
    bool has_failed = false;
  };

  /// Where compiled code can take over from Python.
  struct Place {
    /// The most recently matched comes first.
    std::vector<std::shared_ptr<Segment>> segments;
    int captures = 0;
  };

  /// The code, the instruction and what is set, of each frame.
  using PlaceKey = std::vector<std::tuple<std::shared_ptr<Code>, int, std::vector<bool>>>;

  struct Entry : Segment {
    EntryAdded added;
    std::optional<EntryCompiled> compiled;
    std::map<PlaceKey, Place> places;
    /// Calls in a row in which no compiled code had anything to do; -1 once some has.
    int idle_calls = 0;
  };

  /// What a call that is routed to the graph has done so far.
  struct Progress {
    bool has_worked = false;
    /// It captured, compiled or found code missing, so its time says nothing.
    bool is_learning = false;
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

  PyObject* serve(Eager eager, const VectorCall& vector_call, size_t nargsf);
  PyObject* try_graph(const VectorCall& vector_call, Call& call, bool& is_learning);
  std::shared_ptr<Entry> find_entry(Slots& slots, Call& call);
  std::shared_ptr<Entry> capture_entry(Slots& slots, Call& call);
  void report_miss(Slots& slots);
  void mark_inlined(const std::vector<FunctionId>& callees);
  py::object carry_on(Entry& entry, CapturedGraph::Outcome outcome, Call& call, Progress& progress);
  std::shared_ptr<Segment> find_segment(Entry& entry, const LiveFrames& frames, Slots& slots, Call& call,
                                        Progress& progress);
  std::shared_ptr<Segment> capture_segment(Entry& entry, const LiveFrames& frames, Slots& slots);
  void advance_compile(Entry& entry, Segment& segment);
  void note_idle(Entry& entry, const ExitPlan& first_exit, const Progress& progress);
  void note_detour(const Detour& detour, int64_t start_ns);
  void report_detours();
  static std::string describe_segment(const Segment& segment);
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
  CodeCache codes_;
  std::map<decltype(Detour().identity()), Detour, std::less<>> detours_;
  int64_t detours_reported_ns_ = 0;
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
