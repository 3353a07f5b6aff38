#pragma once

#include <array>

#include "views/analysis/figures.h"
#include "views/models/tuning.h"
#include "views/widgets/view.h"

namespace jitscope::views {

class ElidedLabel;
class FindingsList;
class Table;

/// Whether compiling paid, what lost time, and every function's figures.
class SummaryPage : public View {
  Q_OBJECT

 public:
  explicit SummaryPage(Tuning& tuning);

 protected:
  void refresh(const Scene& scene) override;

 private:
  struct Tile {
    QLabel* title = nullptr;
    QLabel* value = nullptr;
    ElidedLabel* note = nullptr;
  };

  QWidget* buildTiles();
  /// `recorded` is set when the sum is predicted.
  void presentTiles(const Figures& sum, const std::optional<Figures>& recorded, bool isPredicted);

  std::array<Tile, 5> tiles_;
  FindingsList* findings_;
  Table* functions_;
};

}  // namespace jitscope::views
