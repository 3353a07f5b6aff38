#include "views/pages/entry_parts.h"

#include <QRegularExpression>
#include <ranges>

#include "views/analysis/moments.h"
#include "views/models/presentation.h"
#include "views/widgets/labels.h"

namespace jitscope::views {
namespace {

QString lifeStory(const storage::EntryLife& entry) {
  QString story = QObject::tr("Entry %1: %2\nCaptured at %3: %4")
                      .arg(QString::number(storage::entry_number(entry.id)), textOf(entry.signature),
                           momentText(entry.added_ns), textOf(why_missed(entry)));
  if (!entry.error.empty()) story += QObject::tr("\nIts compile failed: %1").arg(textOf(entry.error));
  if (entry.eviction) {
    story +=
        QObject::tr("\nEvicted at %1 after %2: %3")
            .arg(momentText(entry.gone_ns), counted(entry.eviction->hits, "hit"), textOf(why_evicted(entry)));
  }
  if (entry.rebuilt_as != 0) {
    story += QObject::tr("\nBuilt again as entry %1").arg(storage::entry_number(entry.rebuilt_as));
  }
  return story;
}

}  // namespace

EntryPicker::EntryPicker(Workspace& workspace) {
  setObjectName("entry");
  setAccessibleName(tr("Entry"));
  setSizeAdjustPolicy(AdjustToMinimumContentsLengthWithIcon);
  setMinimumContentsLength(16);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
  connect(this, &QComboBox::activated, this,
          [this, &workspace] { workspace.select(workspace.scene().function, currentData().toUInt()); });
}

void EntryPicker::present(const Scene& scene) {
  const storage::EntryLife* shown = scene.shownEntry();
  auto entries = latestEntries(
      scene, mostTracks, [&](const storage::EntryLife& entry) { return entry.added_ns <= scene.momentNs(); });
  if (shown != nullptr && std::ranges::count(entries, shown) == 0) entries.insert(entries.begin(), shown);
  QStringList signatures;
  for (const storage::EntryLife* entry : entries) signatures << textOf(entry->signature);
  QList<std::pair<QString, QVariant>> items;
  for (const QString& signature : withDifferencesFirst(signatures)) {
    const EntryId id = entries[items.size()]->id;
    items.append({tr("Entry %1: %2").arg(storage::entry_number(id)).arg(signature), id});
  }
  fillCombo(*this, items, shown == nullptr ? 0 : shown->id);
  setEnabled(shown != nullptr);
  setToolTip(plainTip(currentText()));
}

Lane trackLane(const Scene& scene, const EntryTrack& track, const PixelGrid& grid) {
  const storage::EntryLife* shown = scene.shownEntry();
  Lane lane{.label = textOf(track[0]->signature),
            .height = 1.2,
            .stretch = 0.2,
            .isSelected = std::ranges::count(track, shown) > 0};
  const auto later = std::ranges::upper_bound(track, scene.momentNs(), {}, &storage::EntryLife::added_ns);
  const storage::EntryLife& current = **(later == track.begin() ? later : later - 1);
  lane.own = {lifeStory(current), targetOf(current)};
  int takenColumn = -1;
  for (uint32_t item = 0; item < track.size(); ++item) {
    const storage::EntryLife& entry = *track[item];
    if (!entry.eviction || !scene.view.holds(entry.gone_ns)) continue;
    if (const int column = grid.columnOf(entry.gone_ns); std::exchange(takenColumn, column) != column) {
      lane.marks.push_back({entry.gone_ns, Meaning::eviction, item});
    }
  }
  // The history is held for the entries' sake.
  lane.describe = [track, history = scene.history](uint32_t item) {
    return Lane::Detail{lifeStory(*track[item]), targetOf(*track[item])};
  };
  return lane;
}

namespace {

struct Arguments {
  QStringList own;
  QStringList shared;
};

std::vector<Arguments> splitSignatures(const QStringList& signatures) {
  static const QRegularExpression betweenArguments(R"(, (?=\w+: ))");
  std::vector<Arguments> split;
  QHash<QString, qsizetype> holders;
  for (const QString& signature : signatures) {
    for (const QString& argument :
         std::as_const(split.emplace_back(Arguments{signature.split(betweenArguments)}).own)) {
      ++holders[argument];
    }
  }
  for (Arguments& arguments : split) {
    for (const QString& each : std::exchange(arguments.own, {})) {
      (holders[each] == signatures.size() ? arguments.shared : arguments.own) << each;
    }
  }
  return split;
}

}  // namespace

QStringList withDifferencesFirst(const QStringList& signatures) {
  QStringList texts;
  for (const auto& [own, shared] : splitSignatures(signatures)) texts << (own + shared).join(", ");
  return texts;
}

void shortenSignatures(std::span<Lane> lanes) {
  constexpr qsizetype longestLabel = 32;
  static const QRegularExpression argumentName(R"(^\w+: )");
  QStringList labels;
  for (const Lane& lane : lanes) labels << lane.label;
  std::vector<QStringList> signatures;
  for (const Arguments& each : splitSignatures(labels)) signatures.push_back(each.own);
  const bool areLong = std::ranges::any_of(
      signatures, [](const QStringList& each) { return each.join(", ").size() > longestLabel; });
  for (size_t lane = 0; lane < lanes.size(); ++lane) {
    if (areLong) signatures[lane].replaceInStrings(argumentName, {});
    if (!signatures[lane].isEmpty()) lanes[lane].label = signatures[lane].join(", ");
  }
}

Lane laneForTheRest(size_t tracks) {
  const QString text =
      QObject::tr("%1 more: zoom in").arg(countText(static_cast<int64_t>(tracks - mostTracks)));
  return {.label = text, .own = {text}};
}

std::vector<const storage::EntryLife*> latestEntries(
    const Scene& scene, size_t most, const std::function<bool(const storage::EntryLife&)>& fits) {
  std::vector<const storage::EntryLife*> entries;
  for (const size_t position : std::views::reverse(scene.selected()->entries)) {
    if (entries.size() == most) break;
    if (fits(scene.history->entries[position])) entries.push_back(&scene.history->entries[position]);
  }
  std::ranges::reverse(entries);
  return entries;
}

QString adviceWithoutEntries(const Scene& scene) {
  const FunctionStats& stats = scene.selected()->stats;
  return QObject::tr("%1 has no cache entries: it is %2.\n%3\nChoose another function in the toolbar.")
      .arg(textOf(stats.name), textOf(std::string(name_of(stats.verdict))), textOf(stats.reason));
}

}  // namespace jitscope::views
