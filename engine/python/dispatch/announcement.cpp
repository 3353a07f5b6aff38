#include "engine/python/dispatch/announcement.h"

#include "engine/python/bytecode/listing.h"
#include "engine/python/dispatch/cell_source.h"
#include "engine/python/dispatch/entry.h"

namespace jitscope::python {
namespace {

void post_settings(const Unit& unit, const std::vector<Assignment>& assignments, Origin origin) {
  for (const Assignment& own : assignments) {
    EventLog::shared().post(
        0, SettingChange{{own.name, own.value, unit.info().full_name(), own.device}, origin});
  }
}

auto bytecode_of(const Unit& unit) {
  auto listing = list_bytecode(unit.code());
  const FunctionInfo& info = unit.info();
  std::erase_if(listing.instructions, [&](const auto& each) {
    return info.is_loop() && (each.line < info.line || each.line > info.loop_end);
  });
  return listing;
}

void post_inherited_entry(const Unit& unit, const CacheEntry& held) {
  const std::shared_ptr<Entry> entry = entry_of(held);
  EntryAdded added = entry->added;
  offer_cell_sources(added.guards);
  added.inherited = true;
  added.mask_bit = held.mask_bit;
  unit.reporter.post(std::move(added));
  const auto post_graph = [&](GraphPart& part) {
    part.forget_runs();
    part.post_outline(unit, held.id);
  };
  post_graph(entry->start);
  entry->precision.forget_runs();
  for (const auto& [key, place] : entry->continuations.places()) {
    for (const std::shared_ptr<GraphPart>& part : place.parts.items()) post_graph(*part);
  }
  if (std::optional<EntryCompiled> compiled = entry->compiled) {
    compiled->inherited = true;
    unit.reporter.post(*compiled);
  }
  for (const Contest& contest : held.contests) {
    if (contest.verdict()) unit.reporter.post(*contest.verdict());
  }
}

}  // namespace

void post_inherited_state(Unit& unit) {
  const Reporter& reporter = unit.reporter;
  offer_cell_source(unit.info().file);
  reporter.post(unit.info());
  if (PyCode_Check(unit.code().ptr())) reporter.post(bytecode_of(unit));
  post_settings(unit, unit.policy().advice().settings, Origin::profile);
  post_settings(unit, unit.own_settings(), Origin::program);
  for (const auto& held : unit.policy().cache().entries()) post_inherited_entry(unit, *held);
  for (const Fallback& why : unit.status.fallbacks()) reporter.post(why);
  for (const Fallback& why : unit.status.remarks()) reporter.post(why);
  reporter.post(unit.status.status());
}

}  // namespace jitscope::python
