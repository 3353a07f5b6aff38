#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/python/api/callee.h"
#include "engine/python/dispatch/live_policy.h"
#include "engine/python/dispatch/signature_reader.h"
#include "engine/python/execution/captured.h"
#include "engine/records/tally.h"
#include "engine/runtime/compile_queue.h"
#include "engine/runtime/device/meter.h"

namespace jitscope::python {

/// Serves the calls of one function: tries guards, captures at a miss, and runs the side that the policy
/// picks.
///
/// The interpreter lock protects it. Other threads may enter whenever a call runs or compiles, so a call
/// holds on to its entry, and expects that it may have been evicted afterwards.
class Dispatcher final : public Callee {
 public:
  /// Runs the function under CPython.
  using Eager = PyObject* (*)(PyObject* callable, PyObject* const* arguments, size_t nargsf,
                              PyObject* keyword_names);

  /// `own` is what its decorator set; nothing if a recording adopted it.
  Dispatcher(py::handle function, FunctionInfo info, std::optional<std::vector<Assignment>> own);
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

  [[nodiscard]] FunctionId id() const override { return id_; }
  [[nodiscard]] const FunctionInfo& info() const override { return introduced_.info; }
  [[nodiscard]] const std::string& name() const { return introduced_.info.name; }
  bool is_set_to_eager() override;
  [[nodiscard]] const std::string& file() const { return introduced_.info.file; }
  /// Whether a call of it leaves the caller's mixed precision and device as they are. It changes nothing, so
  /// guards may ask.
  [[nodiscard]] bool keeps_rules_of(const VectorCall& outer) const override;
  /// Brings every function's compiles, guard failures, callbacks, graph breaks and ops up to date in the
  /// recording.
  static void report_all_totals();

  FunctionStats stats();
  /// Its entries, guards, graphs and kernels, and why it ran in CPython.
  std::string explain();

 private:
  friend class LivePolicy;

  static constexpr int64_t ns_between_reports = 100'000'000;

  /// A graph from the start of the function, or from the middle, up to where Python is needed.
  struct Segment {
    Guards guards;
    CapturedGraph captured;
    std::shared_ptr<CompileJob> job;
    std::shared_ptr<const Executable> executable;
    /// It could not be captured or compiled, so Python does the work.
    bool has_failed = false;
    /// It belongs to the eager side on a device.
    bool is_op_by_op = false;
    int64_t nodes = 0;
    /// Which of its entry's graphs it is, as in GraphOutlined.
    int part = 0;
    /// While recording.
    int64_t runs = 0;
    TasksTimed timed;
  };

  /// Where compiled code can take over from Python.
  struct Place {
    /// The most recently matched comes first.
    std::vector<std::shared_ptr<Segment>> segments;
    int captures = 0;
  };

  /// The code, the instruction and what is set, of each frame.
  using PlaceKey = std::vector<std::tuple<std::shared_ptr<Code>, int, std::vector<bool>>>;

  /// The attachment of a CacheEntry. Of a refusal, only the guards and the signature are used.
  struct Entry : Segment {
    EntryAdded added;
    std::optional<EntryCompiled> compiled;
    NotedPattern noted;
    GuardPrefilter prefilter;
    /// Its columns are the free symbols.
    SchemaReader signature;
    /// The recording that has its schema.
    uint32_t published_in = 0;
    uint8_t size_class = 0;
    /// Calls that it fits may differ in size class.
    bool varies_in_size = false;
    std::map<PlaceKey, Place> places;
    int later_parts = 0;
    /// Those that made way for another at their place.
    int segments_displaced = 0;
    int captures_after_splits = 0;
    /// Calls in a row in which no compiled code had anything to do; -1 once some has.
    int idle_calls = 0;
    /// The same call in full precision, and how often this one has run beside it in the recording.
    std::shared_ptr<Segment> twin;
    uint64_t mixed_runs = 0;
  };

  /// A call in progress.
  struct Serving {
    Call call;
    ColumnValues values;
    bool is_learning = false;
    CompileActivity compiles;
    /// It captured, compiled or found code missing after a callback.
    bool was_held_up = false;
    /// A signal has ended its wait for the code after a callback.
    bool has_stopped_waiting = false;
    /// Whether the last graph left through an exit that `splits`.
    bool has_split = false;
    /// Set if it may use a device, and has the thread's meter meanwhile.
    std::optional<DeviceMeter> outer_meter;
  };

  static std::shared_ptr<Entry> entry_of(const CacheEntry& held) {
    return std::static_pointer_cast<Entry>(held.attachment);
  }

  void refresh() {
    live_.catch_up();
    if (policy_ == nullptr || announced_in_ != live_.recording()) announce();
  }
  void announce();
  void post_what_is_inherited();
  void report(const Event::What& event);
  void report_decision(const Decision& decision);
  void update_status();
  void note_fallback(Fallback why);
  void note_if_refused(EntryId entry);
  void post_outline(EntryId entry, const Segment& segment) const;
  CapturedGraph::Outcome run_and_time_tasks(Segment& segment, Slots& slots, const Call& call);
  CapturedGraph::Outcome run_segment(Segment& segment, Slots& slots, const Call& call) {
    // A sample for a verdict must not pay for the timing of its tasks.
    constexpr int64_t first_runs = 8;
    constexpr int64_t then_one_in = 61;
    const bool is_counted = announced_in_ != 0 && !call.has(Call::to_be_timed) && !segment.is_op_by_op;
    if (is_counted) ++segment.runs;
    const bool times_tasks = is_counted && (segment.runs <= first_runs || segment.runs % then_one_in == 0);
    CapturedGraph::Outcome outcome =
        times_tasks ? run_and_time_tasks(segment, slots, call)
                    : segment.captured.run(*segment.executable, segment.guards, slots, threads(), nullptr);
    if (!call.device.is_cpu()) note_host_work(segment, outcome);
    return outcome;
  }

  void begin_on_device(VectorCall& vector_call, Serving& serving) const;
  static void prepare_sample_on_device(Call& call);
  void end_on_device(Serving& serving);
  void report_device_work();
  void note_host_work(Fallback why, Device device);
  void note_host_work(const Segment& segment, const CapturedGraph::Outcome& outcome);
  /// The eager side on a device. Null, with no error set, if CPython must run the call on the host.
  PyObject* run_op_by_op(const VectorCall& vector_call, Serving& serving);
  std::shared_ptr<Segment> build_op_by_op(const LiveFrames& frames, Slots& slots, bool widens);

  PyObject* serve(Eager eager, VectorCall& vector_call, size_t nargsf);
  void finish(Serving& serving, uint32_t recording_at_start);
  PyObject* try_graph(const VectorCall& vector_call, Serving& serving);
  PyObject* run_graph(Entry& entry, Slots& slots, Serving& serving);
  std::shared_ptr<Entry> find_entry(Slots& slots, Call& call);
  void note_failure(EntryId entry, uint8_t mask_bit, GuardPrefilter::Failure failure, Call& call);
  bool sign(Entry& entry, Slots& slots, Serving& serving);
  std::shared_ptr<Entry> capture_entry(Slots& slots, Call& call);
  std::optional<Missed> explain_miss(const Entry& added, Slots& slots);
  Capture capture_as_advised(Slots& slots, const LiveFrames* frames);
  void mark_inlined(const std::vector<FunctionId>& callees);
  /// True if other threads may have run meanwhile.
  bool advance_compile(Entry& entry, Call& call);
  void install(Entry& entry, const CompileResult& result, int64_t waited_ns);
  void collect_finished_compiles();

  CapturedGraph::Outcome run_and_sample_precision(Entry& entry, Slots& slots, Call& call);
  std::shared_ptr<Segment> capture_twin(Slots& slots);

  py::object carry_on(Entry& entry, CapturedGraph::Outcome outcome, Serving& serving);
  std::shared_ptr<Segment> find_segment(Entry& entry, const LiveFrames& frames, Slots& slots,
                                        Serving& serving);
  std::shared_ptr<Segment> capture_segment(Entry& entry, const LiveFrames& frames, Slots& slots);
  [[nodiscard]] bool may_compile(const Segment& segment) const;
  /// False if a signal has ended the wait.
  bool advance_compile(Entry& entry, Segment& segment);
  void grow(Entry& entry, const input::Grew& grew, int64_t start_ns, std::string graph = "");
  void note_idle(Entry& entry, const ExitPlan& first_exit, const Serving& serving);
  void note_side_exit(const SideExit& side_exit, int64_t start_ns);
  void report_totals();

  static std::string describe_segment(const Segment& segment);
  static std::string describe_entry(const CacheEntry& held);
  [[nodiscard]] int threads() const;

  FunctionId id_;
  bool is_jitted_;
  input::Introduced introduced_;
  LivePolicy& live_ = LivePolicy::shared();
  /// Null until it is first called, or asked about.
  FunctionPolicy* policy_ = nullptr;
  Tally tally_;
  SignatureReader signatures_;
  uint32_t announced_in_ = 0;
  CodeCache codes_;
  /// The function's, if it has any.
  py::object code_;
  std::map<decltype(SideExit().identity()), SideExit, std::less<>> side_exits_;
  GuardsFailed failures_;
  int64_t totals_reported_ns_ = 0;
  std::vector<Fallback> reasons_;
  int repeated_reasons_ = 0;
  std::vector<Fallback> host_reasons_;
  /// Not reported yet.
  std::map<std::pair<Device, Side>, DeviceWorked> device_work_;
  /// No entry of the cache: its places are those of the eager side, and the one with no frames is the start.
  std::shared_ptr<Entry> op_by_op_;
  std::set<std::string> limit_reasons_;
  std::vector<Missed::Difference> last_miss_;
  std::set<std::string> inlined_into_;
  std::string notice_given_;
  bool has_been_called_ = false;
  bool is_let_go_ = false;
  FunctionStatus status_;
};

/// "model.py:41: the reason".
std::string located(const Fallback& why);

/// The dispatcher of a jitted function, or of one that a recording adopted; otherwise null.
Dispatcher* dispatcher_of(PyObject* callable);

}  // namespace jitscope::python
