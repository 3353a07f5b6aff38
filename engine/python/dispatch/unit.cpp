#include "engine/python/dispatch/unit.h"

#include "engine/core/activity.h"
#include "engine/core/clock.h"
#include "engine/core/errors.h"
#include "engine/core/hardware.h"
#include "engine/python/bytecode/bytecode.h"
#include "engine/python/bytecode/code_identity.h"
#include "engine/python/dispatch/announcement.h"
#include "engine/python/dispatch/cell_source.h"
#include "engine/python/sampling/frame_directory.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

FunctionId units_created = 0;

FunctionInfo with_bytecode(FunctionInfo info, py::handle code) {
  // A spawned child imports the script under this name, and its functions are the script's all the same.
  if (info.module == "__mp_main__") info.module = "__main__";
  if (!PyCode_Check(code.ptr())) return info;
  info.code = identity_of_code(code);
  if (info.is_loop()) return info;
  try {
    info.instructions = decode(code).native_instructions;
  } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): capture will give the reason.
  }
  return info;
}

int first_line_of(py::handle code, const FunctionInfo& info) {
  return info.is_loop() ? reinterpret_cast<PyCodeObject*>(code.ptr())->co_firstlineno : info.line;
}

}  // namespace

Unit::Unit(py::object code, const FunctionInfo& info, std::optional<std::vector<Assignment>> own)
    : id_(++units_created),
      code_(std::move(code)),
      is_jitted_(own.has_value()),
      introduced_{.info = with_bytecode(info, code_),
                  .own_settings = std::move(own).value_or(std::vector<Assignment>()),
                  .waits_for_heat = !is_jitted_ && !info.is_loop()},
      reporter(id_, introduced_.info),
      status(introduced_.info, reporter),
      signatures(id_) {
  if (is_jitted_) live_.profile_use().note_defined(std::string(function_around(info.name)));
}

Unit::~Unit() {
  if (policy_ == nullptr) return;
  reporter.report_totals();
  live_.retire(id_);
  FrameDirectory::shared().remove_function(id_);
}

void Unit::announce() {
  if (policy_ == nullptr) {
    policy_ = &live_.enrol(*this, introduced_);
    status.follow(*policy_);
  }
  reporter.switch_to(live_.recording());
  if (recording() != 0) {
    FrameDirectory::shared().add_function(id_, info(), first_line_of(code_, info()));
    post_inherited_state(*this);
  }
  signatures.forget();
}

Settings Unit::settings_if_called() const {
  return resolve_settings(SettingsStore::shared().changes(), info().module, info().name, own_settings());
}

int Unit::threads() const {
  const int64_t asked = policy_->settings().threads;
  return asked == 0 ? usable_cores() : static_cast<int>(asked);
}

std::optional<Capture> Unit::capture(Slots& slots) {
  const ActivityScope capturing(Activity::capture);
  const Widener takes_as_input = [&](const Symbol& symbol) { return policy_->takes_as_input(symbol); };
  const int64_t start_ns = now_ns();
  const int64_t allowance_ns = policy_->capture_allowance_ns(start_ns);
  const int64_t deadline_ns = allowance_ns == INT64_MAX ? INT64_MAX : thread_time_ns() + allowance_ns;
  std::optional<Capture> captured = capture_by(deadline_ns, slots, takes_as_input, codes);
  if (!captured) {
    live_.apply(id_, input::Abandoned{now_ns() - start_ns});
    status.note_fallback({.reason = Why::capture_abandoned});
    return std::nullopt;
  }
  for (GuardNote& note : captured->guards.notes) {
    if (note.file.empty()) std::tie(note.file, note.line) = std::tie(info().file, info().line);
  }
  if (recording() != 0) offer_cell_sources(captured->guards.notes);
  return captured;
}

void Unit::mark_inlined(const std::vector<FunctionId>& callees) const {
  for (const FunctionId callee : callees) {
    if (Unit* unit = live_.find(callee)) unit->status.note_inlined_into(info().name);
  }
}

}  // namespace jitscope::python
