#include "storage/analysis/prediction.h"

#include <map>

#include "engine/replay/what_if.h"
#include "engine/replay/witness.h"
#include "storage/read/history_reader.h"
#include "storage/record/session_writer.h"

namespace jitscope::storage {
namespace {

/// Lends a prediction what only the real program could tell.
void borrow_from(const History& recorded, const replay::Recording& recording, History& history) {
  std::map<std::pair<FunctionId, uint64_t>, const EntryLife*> by_reach;
  for (const EntryLife& entry : recorded.entries) {
    const EntryLife*& twin = by_reach[{entry.function, entry.reach}];
    if (twin == nullptr || twin->compiled_ns == never_ns) twin = &entry;
  }
  for (EntryLife& entry : history.entries) {
    const EntryLife* twin = by_reach[{entry.function, entry.reach}];
    entry.recorded_as = twin == nullptr ? 0 : twin->id;
    if (twin == nullptr) continue;
    // What follows is the device and the process, which may not be the twin's.
    const std::string where = entry.signature.substr(entry.signature_on_any_device.size());
    const bool needs_comma = !twin->signature_on_any_device.empty() && !where.empty();
    entry.signature = twin->signature_on_any_device + (needs_comma ? ", " : "") +
                      where.substr(where.starts_with(", ") ? 2 : 0);
    entry.signature_on_any_device = twin->signature_on_any_device;
  }
  auto schemas = std::make_shared<std::unordered_map<SchemaId, CallSchema>>();
  for (const auto& [function, schema] : recording.schemas) schemas->emplace(schema.id, schema);
  history.schemas = std::move(schemas);
  history.eager_medians_ns.insert(recorded.eager_medians_ns.begin(), recorded.eager_medians_ns.end());
  history.info.processes = recorded.info.processes;
  history.samples = recorded.samples;
}

/// The outcome also has the calls that no witness saw, and is corrected for the model's own error.
void add_unrecorded(const replay::Outcome& outcome, History& history) {
  for (const replay::Outcome::Function& function : outcome.functions) {
    const auto position = history.function_positions.find(function.id);
    if (position == history.function_positions.end()) continue;
    FunctionStats& stats = history.functions[position->second].stats;
    const FunctionStats& whole = function.stats;
    std::tie(stats.calls, stats.graph_calls, stats.eager_calls, stats.self_seconds, stats.total_seconds,
             stats.is_partial) = std::tie(whole.calls, whole.graph_calls, whole.eager_calls,
                                          whole.self_seconds, whole.total_seconds, whole.is_partial);
  }
}

}  // namespace

Prediction predict_history(replay::Model& model, const replay::Variation& variation,
                           const History& recorded) {
  Database memory = Database::in_memory();
  set_up_session(memory, recorded.info);
  SessionWriter writer(memory, 0, false);
  replay::Witness witness(model.recording, [&](EventBatch batch, int64_t process) {
    writer.write(std::move(batch), 0, process);
  });
  Prediction prediction{replay::predict(model, variation, &witness)};
  witness.flush();
  writer.write({}, prediction.outcome.duration_ns);
  writer.mark_complete(recorded.info.outcome);

  SessionReader session(std::move(memory));
  History history = HistoryReader().read(session, never_ns, model.stop);
  history.is_predicted = true;
  borrow_from(recorded, model.recording, history);
  add_unrecorded(prediction.outcome, history);
  prediction.history = std::make_shared<const History>(std::move(history));
  prediction.review = {find_losses(session, {}), Savings::of(prediction.outcome)};
  prediction.gain = replay::gain_of(prediction.outcome, model.recording);
  return prediction;
}

}  // namespace jitscope::storage
