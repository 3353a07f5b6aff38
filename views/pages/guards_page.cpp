#include "views/pages/guards_page.h"

#include <QBoxLayout>
#include <QSplitter>

#include "storage/read/code_reader.h"
#include "views/models/presentation.h"
#include "views/pages/entry_parts.h"
#include "views/widgets/labels.h"
#include "views/widgets/table.h"
#include "views/widgets/time_canvas.h"

namespace jitscope::views {
namespace {

using Style = Lane::Bar::Style;

struct GuardSheets {
  std::vector<Lane> lanes;
  std::vector<Row> guards;
  std::vector<Row> misses;
};

/// Matches rise from the middle of the lane, and failures hang below it.
void addSlices(Lane& lane, const std::vector<Matches::Slice>& slices, uint32_t firstItem,
               const PixelGrid& grid) {
  for (uint32_t position = 0; position < slices.size(); ++position) {
    const Matches::Slice& slice = slices[position];
    const int64_t endNs = std::max(slice.last_ns, slice.first_ns + static_cast<int64_t>(2 * grid.pixelNs()));
    const auto add = [&](Meaning meaning, float low, float high) {
      lane.bars.push_back({slice.first_ns, endNs, meaning, firstItem + position, Style::solid, low, high});
    };
    if (slice.matched.graph > 0) add(Meaning::graph, 0.3F, slice.matched.eager > 0 ? 0.65F : 1);
    if (slice.matched.eager > 0) add(Meaning::eager, slice.matched.graph > 0 ? 0.65F : 0.3F, 1);
    if (slice.failed > 0) add(Meaning::miss, 0, 0.22F);
  }
  lane.describe = [slices, firstItem, entryDetail = std::move(lane.describe),
                   own = lane.own.target](uint32_t item) {
    if (item < firstItem) return entryDetail(item);
    const Matches::Slice& slice = slices[item - firstItem];
    const QString tip = GuardsPage::tr("At %1\nMatched: %2 as a graph, %3 eagerly\nTried and failed: %4")
                            .arg(momentText(slice.first_ns, 1e3), counted(slice.matched.graph, "call"),
                                 countText(slice.matched.eager), countText(slice.failed));
    return Lane::Detail{firstItem == 0 ? GuardsPage::tr("%1 with no entry")
                                             .arg(counted(slice.matched.graph + slice.matched.eager, "call"))
                                       : tip,
                        {.function = own.function,
                         .entry = slice.entry,
                         .when = storage::Interval{slice.first_ns, slice.last_ns}}};
  };
}

std::vector<Lane> matchLanes(const Scene& scene, const Matches& matches, const PixelGrid& grid) {
  std::vector<Lane> lanes;
  for (size_t number = 0; number < std::min(matches.tracks.size(), mostTracks); ++number) {
    const EntryTrack& track = matches.tracks[number];
    Lane& lane = lanes.emplace_back(trackLane(scene, track, grid));
    int takenColumn = -1;
    for (uint32_t item = 0; item < track.size(); ++item) {
      const storage::EntryLife& entry = *track[item];
      const int column = grid.columnOf(entry.added_ns);
      if (std::exchange(takenColumn, column) == column && column == grid.columnOf(entry.gone_ns)) continue;
      lane.bars.push_back({entry.added_ns, entry.gone_ns, Meaning::neutral, item, Style::faint});
      if (!entry.is_inherited) lane.marks.push_back({entry.added_ns, Meaning::miss, item});
    }
    addSlices(lane, matches.slices[number], track.size(), grid);
  }
  shortenSignatures(lanes);
  if (matches.tracks.size() > mostTracks) lanes.push_back(laneForTheRest(matches.tracks.size()));
  if (!matches.slices.back().empty()) {
    Lane& lane = lanes.emplace_back(
        Lane{.label = GuardsPage::tr("No entry"), .height = 1.2, .stretch = 0.2, .startsGroup = true});
    lane.own = {GuardsPage::tr("Calls that ran in CPython without an entry"), {scene.function}};
    addSlices(lane, matches.slices.back(), 0, grid);
  }
  return lanes;
}

std::vector<Row> guardRows(const Scene& scene, const storage::EntryLife& entry, int64_t matched) {
  storage::SessionReader session(nativePath(scene.path));
  session.expect_recording(scene.recorded->info);
  const std::vector<storage::GuardRow> guards = storage::read_guards(session, entry.recorded_as, scene.when);
  // A guard passed whenever the entry matched, or a later guard failed in its turn.
  int64_t passes = matched;
  for (const storage::GuardRow& guard : guards) passes += guard.count.in_turn;
  // A replay knows which entry would match, but tries no single guard.
  const auto measured = [&](int64_t count) {
    return scene.history->is_predicted ? durationCell({}) : countCell(count);
  };
  std::vector<Row> rows;
  for (const auto& [note, costNs, count] : guards) {
    passes -= count.in_turn;
    Cell subject = textCell(note.subject);
    if (count.failures > 0 && !scene.history->is_predicted) subject.mark = Meaning::miss;
    rows.push_back(
        {std::ssize(rows),
         {subject, textCell(note.fact), measured(passes), measured(count.failures), durationCell(costNs)},
         {entry.function, entry.id, note.file, note.line}});
  }
  return rows;
}

std::vector<Row> missRows(const Scene& scene) {
  std::vector<Row> rows;
  for (const storage::EntryLife* entry :
       latestEntries(scene, mostEntryRows, [&](const storage::EntryLife& each) {
         return !each.is_inherited && scene.when.holds(each.added_ns);
       })) {
    Target target = targetOf(*entry);
    target.when = {entry->added_ns, entry->added_ns};
    Cell time = momentCell(entry->added_ns);
    if (entry->rebuilds != 0) {
      time.mark = Meaning::eviction;
      time.tip = GuardsPage::tr("Entry %1 would have matched, but had been evicted")
                     .arg(storage::entry_number(entry->rebuilds));
    }
    qint64 id = qint64{entry->id} << 16;
    if (entry->miss.differences.empty()) {
      rows.push_back(
          {id,
           {time,
            {entry->rebuilds == 0
                 ? GuardsPage::tr("no entry to try")
                 : GuardsPage::tr("entry %1 was evicted").arg(storage::entry_number(entry->rebuilds))},
            {},
            {},
            {}},
           target});
    }
    for (const Missed::Difference& each : entry->miss.differences) {
      std::tie(target.file, target.line) = std::tie(each.file, each.line);
      rows.push_back({id++,
                      {time,
                       textCell(each.subject),
                       textCell(each.before),
                       textCell(each.now),
                       {placeText(each.file, each.line)}},
                      target});
    }
  }
  return rows;
}

GuardSheets guardSheets(const Scene& scene, int columns, const std::stop_token& stop) {
  const PixelGrid grid{scene.view, columns};
  // Calls after the playhead are not counted, so they are not drawn.
  const Matches matches = find_matches(*scene.history, scene.function, scene.when,
                                       static_cast<int64_t>(2 * grid.pixelNs()), stop);
  GuardSheets sheets{matchLanes(scene, matches, grid), {}, missRows(scene)};
  if (const storage::EntryLife* entry = scene.shownEntry()) {
    const auto count = matches.counts.find(entry->id);
    sheets.guards = guardRows(scene, *entry, count == matches.counts.end() ? 0 : count->second.matched);
  }
  return sheets;
}

}  // namespace

GuardsPage::GuardsPage(Workspace& workspace)
    : View(workspace, tr("Guards")),
      canvas_(new TimeCanvas(workspace, "matches", tr("Entries against time"),
                             {{tr("held"), Meaning::neutral, Style::faint},
                              {tr("matched, graph"), Meaning::graph, Style::solid},
                              {tr("matched, eager"), Meaning::eager, Style::solid},
                              {tr("tried and failed"), Meaning::miss, Style::solid},
                              {tr("miss"), Meaning::miss},
                              {tr("eviction"), Meaning::eviction}})),
      picker_(new EntryPicker(workspace)),
      guards_(new Table(workspace, "guards", tr("Guards"),
                        {{tr("Subject"), {}, false},
                         {tr("Must be"), {}, false},
                         {tr("Passed")},
                         {tr("Failed")},
                         {tr("Cost"), tr("The time of one check that passes, measured with warm caches")}},
                        1)),
      missNote_(new ElidedLabel),
      misses_(new Table(workspace, "misses", tr("Misses"),
                        {{tr("At")},
                         {tr("What differed"), tr("From the entry that came closest"), false},
                         {tr("Was"), {}, false},
                         {tr("Now"), {}, false},
                         {tr("Line"), {}, false}},
                        1)) {
  misses_->setEmptyText(tr("No miss in this range."));
  missNote_->setForegroundRole(QPalette::PlaceholderText);
  connect(canvas_, &TimeCanvas::widthChanged, this, &GuardsPage::refreshSoon);
  connect(misses_, &Table::picked, this,
          [&workspace](const Target& target) { workspace.select(target.function, target.entry); });
  missNote_->setMinimumHeight(picker_->sizeHint().height());
  QWidget* guards = beneath(rowOf({headingLabel(tr("Guards of")), picker_}), guards_);
  QWidget* misses = beneath(rowOf({headingLabel(tr("Misses")), missNote_}), misses_);
  setBody(splitOf(Qt::Vertical, "guards_split",
                  {{canvas_, 3}, {splitOf(Qt::Horizontal, "guards_tables", {{guards, 1}, {misses, 1}}), 2}}));
  setFocusProxy(canvas_);
}

void GuardsPage::refresh(const Scene& scene) {
  if (scene.selected()->entries.empty()) {
    giveUp(adviceWithoutEntries(scene));
    return;
  }
  picker_->present(scene);
  compute([columns = canvas_->columns()](
              const Scene& at, const std::stop_token& stop) { return guardSheets(at, columns, stop); },
          [this](const Scene& at, GuardSheets sheets) {
            const bool isPredicted = at.history->is_predicted;
            canvas_->present(std::move(sheets.lanes), isPredicted);
            guards_->setEmptyText(
                at.shownEntry() == nullptr
                    ? tr("There is no entry yet.")
                    : tr("The recorded run never built this entry, so its guards are unknown."));
            guards_->rows().setRows(std::move(sheets.guards));
            missNote_->present(sheets.misses.size() < mostEntryRows
                                   ? tr("double-click one for its line")
                                   : tr("the latest %1; zoom in for others").arg(countText(mostEntryRows)));
            if (isPredicted) missNote_->present(tr("predicted; a replay knows no lines"));
            misses_->rows().setRows(std::move(sheets.misses), isPredicted);
          });
}

}  // namespace jitscope::views
