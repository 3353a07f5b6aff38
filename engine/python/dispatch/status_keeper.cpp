#include "engine/python/dispatch/status_keeper.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "engine/reasons/why.h"
#include "engine/settings/scopes.h"

namespace jitscope::python {
namespace {

constexpr size_t most_fallbacks = 32;
constexpr int most_repeated_fallbacks = 16;
constexpr size_t most_remarks = 64;

bool is_about_a_limit(const Fallback& why) {
  const Why code = why.reason.code();
  return code == Why::over_limit_size || code == Why::over_limit_bytes || code == Why::no_room_beside_pins;
}

/// A function speaks for its loops.
void say_once(const FunctionInfo& info, const std::string& notice) {
  static auto& said = *new std::set<std::tuple<std::string, std::string, std::string>>;
  const std::string name(function_around(info.name));
  if (said.emplace(info.module, name, notice).second) {
    fmt::print(stderr, "jitscope: {} is measured anew: {}\n", name, notice);
  }
}

}  // namespace

void StatusKeeper::follow(const FunctionPolicy& policy) {
  policy_ = &policy;
  update();
}

void StatusKeeper::note_let_go(Why why) {
  if (std::exchange(why_let_go_, why) != why) update();
}

void StatusKeeper::note_timed_loop(int line) {
  timed_loops_.insert(line);
  update();
}

void StatusKeeper::note_inlined_into(const std::string& caller) {
  inlined_into_.insert(caller);
  update();
}

void StatusKeeper::locate(Fallback& why) const {
  if (why.file.empty()) std::tie(why.file, why.line) = std::tie(info_.file, info_.line);
}

void StatusKeeper::note_fallback(Fallback why) {
  locate(why);
  if (!fallbacks_.empty() && fallbacks_.back() == why) return;
  // Reasons that take turns would otherwise change the status, and add to the session, at every call.
  const bool is_known = std::ranges::count(fallbacks_, why) > 0;
  if (is_known && repeated_fallbacks_ == most_repeated_fallbacks) return;
  say_if_release_is_unknown(why.reason);
  if (is_known) {
    ++repeated_fallbacks_;
    std::erase(fallbacks_, why);
  } else {
    reporter_.report(why);
  }
  if (fallbacks_.size() == most_fallbacks) fallbacks_.erase(fallbacks_.begin());
  fallbacks_.push_back(std::move(why));
  update();
}

void StatusKeeper::note_host_work(Fallback why, Device device) {
  add_remark(
      {std::move(why.file), why.line, {Why::on_host, device.name(), why.reason}, Fallback::Kind::host});
}

void StatusKeeper::note_full_precision(Fallback why) {
  if (why.reason.code() == Why::no_array_work) return;
  add_remark(
      {std::move(why.file), why.line, {Why::in_full_precision, why.reason}, Fallback::Kind::precision});
}

void StatusKeeper::add_remark(Fallback why) {
  locate(why);
  if (remarks_.size() == most_remarks || std::ranges::count(remarks_, why) > 0) return;
  reporter_.report(why);
  remarks_.push_back(std::move(why));
}

FunctionStatus StatusKeeper::present_status() const {
  if (!has_been_called_ && !inlined_into_.empty()) return {Verdict::inlined};
  const std::optional<FunctionStatus> decided = policy_->status();
  const bool has_stopped_compiling = decided && policy_->has_ever_stopped();
  if (!fallbacks_.empty() && policy_->uses_graphs() && !has_stopped_compiling) {
    const Reason latest = fallbacks_.back().located();
    if (!decided) return {Verdict::not_compiled, {latest}};
    return {decided->verdict, {Reason(Why::some_calls_in_cpython, latest)}};
  }
  if (decided) return *decided;
  if (!has_been_called_) return {Verdict::not_compiled, {Why::not_called}};
  if (why_let_go_) return {Verdict::not_compiled};
  if (!info_.is_loop() && (policy_->is_cold() || reporter_.tally().calls() <= 1)) {
    if (!timed_loops_.empty()) return {Verdict::not_compiled};
    if (!reporter_.tally().has_captured()) {
      return {Verdict::not_compiled, {reporter_.tally().calls() <= 1 ? Why::called_once : Why::too_cold}};
    }
  }
  if (!reporter_.tally().has_captured()) return {Verdict::undecided, {Why::waits_for_budget}};
  return {Verdict::not_compiled, {Why::no_entry_held}};
}

void StatusKeeper::update() {
  // A change of settings gives what was over a limit another try.
  if (policy_->cache().refusals().empty()) std::erase_if(fallbacks_, is_about_a_limit);
  FunctionStatus now = present_status();
  if (!timed_loops_.empty()) {
    const Reason has_loops{Why::has_timed_loops, fmt::format("{}", fmt::join(timed_loops_, ", "))};
    now.reasons.push_back(has_loops);
  }
  if (why_let_go_) now.reasons.emplace_back(*why_let_go_);
  now.is_partial = why_let_go_.has_value();
  if (const std::string& notice = policy_->advice().notice; !notice.empty()) {
    now.reasons.insert(now.reasons.end(), Reason(Why::measured_anew, notice));
    say_once(info_, notice);
  }
  if (!inlined_into_.empty()) {
    now.reasons.insert(now.reasons.begin(),
                       Reason(Why::inlined_into, fmt::format("{}", fmt::join(inlined_into_, ", "))));
  }
  if (now != status_) reporter_.report(status_ = std::move(now));
}

}  // namespace jitscope::python
