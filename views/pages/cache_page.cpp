#include "views/pages/cache_page.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QSplitter>

#include "views/analysis/cache_usage.h"
#include "views/analysis/moments.h"
#include "views/models/presentation.h"
#include "views/pages/entry_parts.h"
#include "views/widgets/labels.h"
#include "views/widgets/table.h"
#include "views/widgets/time_canvas.h"

namespace jitscope::views {
namespace {

struct CacheSheets {
  std::vector<Lane> lanes;
  std::vector<Row> rows;
  QString note;
};

/// The greatest value in each pixel.
std::vector<int64_t> peaksOf(const Usage::Steps& steps, const PixelGrid& grid) {
  std::vector<int64_t> peaks(grid.columns);
  auto next = std::ranges::upper_bound(steps, grid.view.begin_ns, {}, &Usage::Steps::value_type::first);
  int64_t value = Usage::value_at(steps, grid.view.begin_ns);
  for (int column = 0; column < grid.columns; ++column) {
    peaks[column] = value;
    for (; next != steps.end() && next->first <= grid.timeOf(column + 1); ++next) {
      value = next->second;
      // Of the changes at one instant, only the outcome was ever so.
      if (next + 1 == steps.end() || (next + 1)->first != next->first) {
        peaks[column] = std::max(peaks[column], value);
      }
    }
  }
  return peaks;
}

Lane usageLane(const Usage& usage, const Scene& scene, const PixelGrid& grid, const QString& label,
               bool isBytes) {
  // A limit far above what is held would flatten it.
  constexpr int64_t farthestLimit = 4;
  const auto against = [isBytes](int64_t held, int64_t limit) {
    const auto amount = [&](int64_t value) {
      return isBytes ? textOf(format_bytes(value)) : countText(value);
    };
    return limit == 0 ? CachePage::tr("%1, no limit").arg(amount(held))
                      : CachePage::tr("%1 of %2").arg(amount(held), amount(limit));
  };
  const std::vector<int64_t> held = peaksOf(usage.held, grid);
  const std::vector<int64_t> limits = peaksOf(usage.limit, grid);
  const int64_t most = std::max<int64_t>(1, std::ranges::max(held));
  int64_t top = most;
  for (const int64_t limit : limits) top = limit <= farthestLimit * most ? std::max(top, limit) : top;

  Lane lane{.label = label,
            .note = against(Usage::value_at(usage.held, scene.momentNs()),
                            Usage::value_at(usage.limit, scene.momentNs())),
            .height = 2.2,
            .stretch = 0.5,
            .startsGroup = true};
  lane.own.tip = label + ": " + lane.note;
  for (const auto& [values, meaning, style] :
       {std::tuple(&held, Meaning::neutral, Lane::Bar::Style::faint),
        std::tuple(&limits, Meaning::setting, Lane::Bar::Style::dashed_top)}) {
    for (int first = 0, end = 0; first < grid.columns; first = end) {
      const int64_t value = (*values)[first];
      while (end < grid.columns && (*values)[end] == value && limits[end] == limits[first]) ++end;
      if (value == 0 || value > top) continue;
      // The line is wider than the steps beneath it, which have the more to tell.
      const auto place = style == Lane::Bar::Style::faint ? lane.bars.end() : lane.bars.begin();
      lane.bars.insert(place, {grid.timeOf(first), grid.timeOf(end), meaning, static_cast<uint32_t>(first),
                               style, 0, 0.95F * static_cast<float>(value) / static_cast<float>(top)});
    }
  }
  lane.describe = [=](uint32_t column) {
    return Lane::Detail{label + ": " + against(held[column], limits[column])};
  };
  return lane;
}

Lane lifeLane(const Scene& scene, const EntryTrack& track, const PixelGrid& grid) {
  Lane lane = trackLane(scene, track, grid);
  int takenColumn = -1;
  for (uint32_t item = 0; item < track.size(); ++item) {
    const storage::EntryLife& entry = *track[item];
    const int column = grid.columnOf(entry.added_ns);
    if (std::exchange(takenColumn, column) == column && column == grid.columnOf(entry.gone_ns)) continue;
    const bool isRebuilt = entry.rebuilds != 0;
    const QString text = (entry.is_pinned_at(scene.momentNs()) ? CachePage::tr("%1, pinned") : "%1")
                             .arg(storage::entry_number(entry.id));
    lane.bars.push_back({.beginNs = entry.added_ns,
                         .endNs = entry.gone_ns,
                         .meaning = isRebuilt ? Meaning::miss : Meaning::neutral,
                         .item = item,
                         .style = Lane::Bar::Style::outlined,
                         .text = text});
    for (const storage::Build& build : entry.builds) {
      if (build.duration_ns > 0) {
        lane.bars.push_back({build.start_ns, build.start_ns + build.duration_ns, Meaning::compile, item,
                             Lane::Bar::Style::solid, 0, 0.25F});
      }
    }
  }
  return lane;
}

Cell fateOf(const storage::EntryLife& entry, int64_t momentNs) {
  if (entry.is_held_at(momentNs)) {
    if (!entry.error.empty()) return {CachePage::tr("its compile failed: %1").arg(textOf(entry.error))};
    if (entry.is_pinned_at(momentNs)) return {.text = CachePage::tr("pinned"), .mark = Meaning::setting};
    return {entry.compiled_ns <= momentNs ? CachePage::tr("held") : CachePage::tr("held, not compiled")};
  }
  if (!entry.eviction) return {CachePage::tr("freed with its function")};
  return textCell(why_evicted(entry), Meaning::eviction);
}

Row entryRow(const storage::EntryLife& entry, const QString& signature, int64_t momentNs, int64_t hits) {
  const int64_t heldNs = std::min(momentNs, entry.gone_ns - 1);
  int64_t builtNs = 0;
  for (const storage::Build& build : entry.builds) {
    builtNs += build.time_ns <= momentNs ? build.duration_ns : 0;
  }
  Cell number{QString::number(storage::entry_number(entry.id)), entry.id};
  if (entry.rebuilds != 0) {
    number.mark = Meaning::miss;
    number.tip =
        CachePage::tr("Built again, after entry %1 was evicted").arg(storage::entry_number(entry.rebuilds));
  }
  return {entry.id,
          {number, textCell(signature.toStdString()), momentCell(entry.added_ns),
           momentCell(entry.gone_ns <= momentNs ? entry.gone_ns : storage::never_ns), countCell(hits),
           countCell(entry.size_at(heldNs, &storage::Build::nodes)),
           bytesCell(entry.size_at(heldNs, &storage::Build::bytes)), durationCell(builtNs),
           fateOf(entry, momentNs)},
          targetOf(entry)};
}

CacheSheets cacheSheets(const Scene& scene, int columns) {
  const PixelGrid grid{scene.view, columns};
  const storage::History& history = *scene.history;
  // Limits hold for each process, so the lanes are those of the selected entry's.
  const storage::EntryLife* shown = scene.shownEntry();
  const int64_t process = shown == nullptr ? storage::first_process : shown->process;
  const auto [entries, nodes, bytes] = usage_of(history, scene.function, process);
  const storage::FunctionHistory& function = *scene.selected();
  const QString where =
      function.devices().size() > 1 ? CachePage::tr(" on %1").arg(textOf(function.stats.device)) : QString();
  CacheSheets sheets{{usageLane(entries, scene, grid, CachePage::tr("Entries") + where, false),
                      usageLane(nodes, scene, grid, CachePage::tr("Nodes") + where, false),
                      usageLane(bytes, scene, grid, CachePage::tr("Bytes, all functions"), true)}};
  if (history.info.processes.size() > 1) {
    for (Lane& lane : sheets.lanes) lane.label += ", " + textOf(history.name_of_process(process));
  }
  const size_t firstTrack = sheets.lanes.size();
  const std::vector<EntryTrack> tracks = tracks_of(history, scene.function, scene.view);
  for (size_t track = 0; track < std::min(tracks.size(), mostTracks); ++track) {
    sheets.lanes.emplace_back(lifeLane(scene, tracks[track], grid)).startsGroup = track == 0;
  }
  shortenSignatures(std::span(sheets.lanes).subspan(firstTrack));
  if (tracks.size() > mostTracks) sheets.lanes.push_back(laneForTheRest(tracks.size()));

  std::unordered_map<EntryId, int64_t> hits;
  history.calls.for_each_total(scene.when, [&](const storage::CallTotals& totals) {
    if (totals.function == scene.function) hits[totals.entry] += totals.hits;
  });
  int64_t count = 0;
  int64_t evicted = 0;
  int64_t rebuilt = 0;
  for (const size_t position : scene.selected()->entries) {
    const storage::EntryLife& entry = history.entries[position];
    count += scene.when.touches(entry.added_ns, entry.gone_ns) ? 1 : 0;
    evicted += entry.eviction && scene.when.holds(entry.gone_ns) ? 1 : 0;
    rebuilt += entry.rebuilds != 0 && scene.when.holds(entry.added_ns) ? 1 : 0;
  }
  std::vector<const storage::EntryLife*> listed;
  // Those that are held come first, since only they can be pinned or evicted.
  for (const bool isHeld : {true, false}) {
    const auto fits = [&](const storage::EntryLife& each) {
      return scene.when.touches(each.added_ns, each.gone_ns) && each.is_held_at(scene.momentNs()) == isHeld;
    };
    std::ranges::copy(latestEntries(scene, mostEntryRows - listed.size(), fits), std::back_inserter(listed));
  }
  QStringList signatures;
  for (const storage::EntryLife* entry : listed) signatures << textOf(entry->signature);
  for (const QString& signature : withDifferencesFirst(signatures)) {
    const storage::EntryLife& entry = *listed[sheets.rows.size()];
    sheets.rows.push_back(entryRow(entry, signature, scene.momentNs(), hits[entry.id]));
  }
  sheets.note = CachePage::tr("%1 in this range, %2 evicted, %3 built again")
                    .arg(countText(count), countText(evicted), countText(rebuilt));
  if (count > std::ssize(sheets.rows)) {
    sheets.note += CachePage::tr("; the latest %1 are listed").arg(countText(mostEntryRows));
  }
  return sheets;
}

}  // namespace

CachePage::CachePage(Tuning& tuning)
    : View(tuning.workspace(), tr("Cache")),
      canvas_(new TimeCanvas(workspace(), "lives", tr("The cache against time"),
                             {{tr("limit"), Meaning::setting, Lane::Bar::Style::dashed_top},
                              {tr("entry"), Meaning::neutral, Lane::Bar::Style::outlined},
                              {tr("evicted and built again"), Meaning::miss, Lane::Bar::Style::outlined},
                              {tr("compiling"), Meaning::compile, Lane::Bar::Style::solid},
                              {tr("eviction"), Meaning::eviction}})),
      note_(new ElidedLabel("cache_note")),
      pin_(
          namedButton(tr("Pin"), "pin", tr("Keep the chosen entry of a running program from being evicted"))),
      evict_(namedButton(tr("Evict"), "evict", tr("Evict the chosen entry of a running program"))),
      entries_(new Table(workspace(), "entries", tr("Entries"),
                         {{tr("Entry")},
                          {tr("Signature"), {}, false},
                          {tr("Made")},
                          {tr("Gone")},
                          {tr("Hits"), tr("In the range shown")},
                          {tr("Nodes")},
                          {tr("Bytes")},
                          {tr("Built in"), tr("Time spent capturing and compiling it")},
                          {tr("State, or why it went"), {}, false}},
                         8)) {
  entries_->setEmptyText(tr("No entry was held in this range."));
  connect(canvas_, &TimeCanvas::widthChanged, this, &CachePage::refreshSoon);
  connect(entries_, &Table::picked, this,
          [this](const Target& target) { workspace().select(target.function, target.entry); });
  connect(pin_, &QPushButton::clicked, this, [this, &tuning] {
    if (const storage::EntryLife* entry = commandable()) {
      tuning.command(
          {entry->is_pinned_at(storage::never_ns) ? EntryCommand::Action::unpin : EntryCommand::Action::pin,
           entry->id});
    }
  });
  connect(evict_, &QPushButton::clicked, this, [this, &tuning] {
    if (const storage::EntryLife* entry = commandable()) {
      tuning.command({EntryCommand::Action::evict, entry->id});
    }
  });
  setBody(splitOf(
      Qt::Vertical, "cache_split",
      {{canvas_, 7}, {beneath(rowOf({headingLabel(tr("Entries")), note_, pin_, evict_}), entries_), 3}}));
  setFocusProxy(canvas_);
}

const storage::EntryLife* CachePage::commandable() {
  const Scene& scene = workspace().scene();
  const storage::EntryLife* entry = workspace().isLive() ? scene.shownEntry() : nullptr;
  return entry != nullptr && entry->gone_ns == storage::never_ns ? entry : nullptr;
}

void CachePage::refresh(const Scene& scene) {
  if (scene.selected()->entries.empty()) {
    giveUp(adviceWithoutEntries(scene));
    return;
  }
  const storage::EntryLife* entry = commandable();
  pin_->setText(entry != nullptr && entry->is_pinned_at(storage::never_ns) ? tr("Unpin") : tr("Pin"));
  for (QPushButton* button : {pin_, evict_}) button->setEnabled(entry != nullptr);
  compute([columns = canvas_->columns()](
              const Scene& at, const std::stop_token& /*stop*/) { return cacheSheets(at, columns); },
          [this](const Scene& at, CacheSheets sheets) {
            canvas_->present(std::move(sheets.lanes), at.history->is_predicted);
            note_->present((at.history->is_predicted ? tr("Predicted: ") : "") + sheets.note);
            entries_->rows().setRows(std::move(sheets.rows), at.history->is_predicted);
            const storage::EntryLife* shown = workspace().scene().shownEntry();
            entries_->markRow(shown == nullptr ? 0 : shown->id);
          });
}

}  // namespace jitscope::views
