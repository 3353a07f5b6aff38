#pragma once

#include <QComboBox>

#include "views/analysis/entry_tracks.h"
#include "views/models/workspace.h"
#include "views/widgets/lanes.h"

/// What the pages about cache entries share.
namespace jitscope::views {

/// Lanes and rows beyond these would cost more than anyone could read. Zooming in brings the others.
inline constexpr size_t mostTracks = 400;
inline constexpr size_t mostEntryRows = 1000;

/// Chooses among the selected function's entries.
class EntryPicker : public QComboBox {
  Q_OBJECT

 public:
  explicit EntryPicker(Workspace& workspace);
  void present(const Scene& scene);
};

/// A labelled lane with a mark for each eviction, whose items are positions in the track.
Lane trackLane(const Scene& scene, const EntryTrack& track, const PixelGrid& grid);
/// Cuts the labels of such lanes down to what tells them apart.
void shortenSignatures(std::span<Lane> lanes);
/// Moves the arguments that all of them share to the ends, where cutting loses least.
QStringList withDifferencesFirst(const QStringList& signatures);
/// Says how many tracks are left out.
Lane laneForTheRest(size_t tracks);

/// The selected function's latest entries that `fits` accepts, oldest first.
std::vector<const storage::EntryLife*> latestEntries(
    const Scene& scene, size_t most, const std::function<bool(const storage::EntryLife&)>& fits);

/// Why the selected function has no entries to show.
QString adviceWithoutEntries(const Scene& scene);

}  // namespace jitscope::views
