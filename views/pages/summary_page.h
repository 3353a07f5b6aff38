#pragma once

#include <array>

#include "views/analysis/figures.h"
#include "views/models/tuning.h"
#include "views/widgets/view.h"

namespace jitscope::views {

class ElidedLabel;
class FindingsList;
class Table;
class TimeOverview;

/// Where the time went, what lost time, whether compiling paid, and every function's figures.
class SummaryPage : public View {
  Q_OBJECT

 public:
  explicit SummaryPage(Tuning& tuning);

 protected:
  void refresh(const Scene& scene) override;
  [[nodiscard]] bool needsFunction() const override { return false; }

 private:
  struct Tile {
    QLabel* title = nullptr;
    QLabel* value = nullptr;
    ElidedLabel* note = nullptr;
  };

  QWidget* buildTiles();
  /// `recorded` is set when the sum is predicted.
  void presentTiles(const Scene& scene, const Figures& sum, const std::optional<Figures>& recorded);

  Tuning& tuning_;
  std::array<Tile, 5> tiles_;
  TimeOverview* overview_;
  FindingsList* findings_;
  Table* functions_;
  /// The tiles and the table, which a program without recorded functions does without.
  QWidget* functionsPart_ = nullptr;
};

}  // namespace jitscope::views
