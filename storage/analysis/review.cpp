#include "storage/analysis/review.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/clock.h"
#include "engine/replay/what_if.h"
#include "storage/read/recording_reader.h"

namespace jitscope::storage {
namespace {

constexpr int64_t most_calls_replayed = 1'000'000;
constexpr size_t most_remedies_tried = 5;

std::string signed_duration(int64_t ns) {
  return (ns < 0 ? "−" : "") + format_duration(to_seconds(std::abs(ns)));
}

Estimate gain_under(replay::Model& model, const std::vector<Assignment>& settings) {
  return replay::gain_of(replay::what_if(model, {.settings = settings}), model.recording);
}

/// The tuner fixes a mode only where that beats the other, and never for what is let go or inlined.
bool would_tuner_agree(replay::Model& model, const Finding& finding, const Estimate& gain) {
  Assignment other = finding.settings[0];
  if (other.name != "mode" || other.value == "auto") return true;
  const auto inlines_it = [&](const replay::Recording::FunctionSchema& each) {
    return each.schema.pattern && std::ranges::count(each.schema.pattern->inlined, finding.function) > 0;
  };
  if (model.recording.functions.at(finding.function).is_partial ||
      (other.value == "eager" && std::ranges::any_of(model.recording.schemas, inlines_it))) {
    return false;
  }
  other.value = other.value == "eager" ? "graph" : "eager";
  return gain.low_ns() > 0 && gain.ns > gain_under(model, {other}).ns;
}

void try_remedy(replay::Model& model, Finding& finding) {
  const Estimate gain = gain_under(model, finding.settings);
  if (gain.high_ns() < 0 || !would_tuner_agree(model, finding, gain)) {
    finding.settings.clear();
    finding.remedy.clear();
  } else if (gain.may_be_zero()) {
    finding.remedy += "; a replay cannot tell whether that gains, and `jitscope verify` can";
  } else {
    finding.remedy += "; a replay predicts a gain of " + with_range(gain);
  }
}

}  // namespace

Savings Savings::of(const replay::Outcome& outcome) {
  Savings savings{.whole = {outcome.saved}};
  for (const replay::Outcome::Function& function : outcome.functions) {
    savings.functions[function.id] = {function.saved, function.uncompared_calls};
    savings.whole.uncompared_calls += function.uncompared_calls;
  }
  return savings;
}

Review review_session(SessionReader& session, const Samples& samples, std::stop_token stop) {
  Review review{find_losses(session, samples)};
  const SessionInfo& info = session.info();
  const int64_t calls = session.database().integer("SELECT total(calls) FROM call_chunks");
  if (info.live || info.folded_calls > 0 || calls == 0 || calls > most_calls_replayed) return review;
  const replay::Recording recording = read_recording(session);
  replay::Model model(recording);
  model.stop = std::move(stop);
  review.savings = Savings::of(replay::what_if(model, {}));
  size_t tried = 0;
  for (Finding& finding : review.findings) {
    const bool is_a_mode = !finding.settings.empty() && finding.settings[0].name == "mode";
    if (is_a_mode || (!finding.settings.empty() && ++tried <= most_remedies_tried)) {
      try_remedy(model, finding);
    }
  }
  return review;
}

std::string with_range(const Estimate& estimate) {
  return fmt::format("{} ({} to {})", signed_duration(estimate.ns), signed_duration(estimate.low_ns()),
                     signed_duration(estimate.high_ns()));
}

std::string describe_gain(const Estimate& gain) {
  if (gain.ns == 0 && gain.margin_ns == 0) return "take as long as it did";
  if (gain.may_be_zero()) return fmt::format("gain {}, which cannot be told from nothing", with_range(gain));
  return gain.ns > 0 ? "gain " + with_range(gain) : "lose " + with_range({-gain.ns, gain.margin_ns});
}

}  // namespace jitscope::storage
