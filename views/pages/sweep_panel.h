#pragma once

#include <QWidget>

#include "views/analysis/sweep.h"
#include "views/models/tuning.h"

class QComboBox;
class QLabel;
class QPushButton;

namespace jitscope::views {

class Chart;

/// The predicted time over the values of one setting, and over pairs of two. A click takes a value.
class SweepPanel : public QWidget {
  Q_OBJECT

 public:
  explicit SweepPanel(Tuning& tuning);

  /// Replays again if anything that the plots rest on has changed.
  void refresh();

 private:
  /// One plot, and the replays behind it.
  struct Sweep {
    Chart* chart = nullptr;
    SweepAxis columns;
    SweepAxis rows;
    /// The rest of the variation.
    std::string basis;
    /// Empty until they are known.
    std::vector<std::vector<double>> timesNs;
    Job job{tr("Sweeping")};
  };

  void chooseFor(const storage::History& recorded);
  void update(Sweep& sweep, size_t mostValues, bool hasRows);
  void launch(Sweep& sweep);
  void draw(const Sweep& sweep, const QString& advice);

  Tuning& tuning_;
  QComboBox* first_;
  QComboBox* second_;
  QPushButton* start_;
  QLabel* note_;
  bool hasChosen_ = false;
  Sweep curve_;
  Sweep heat_;
};

}  // namespace jitscope::views
