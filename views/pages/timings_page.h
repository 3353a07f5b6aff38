#pragma once

#include "views/analysis/timings.h"
#include "views/models/tuning.h"
#include "views/widgets/view.h"

class QComboBox;
class QPushButton;

namespace jitscope::views {

class Chart;
class ElidedLabel;
class Table;

/// One function's graph calls against its eager ones.
class TimingsPage : public View {
  Q_OBJECT

 public:
  explicit TimingsPage(Tuning& tuning);

 protected:
  void refresh(const Scene& scene) override;

 private:
  void listSignatures(const Scene& scene);
  void present(const Scene& scene, const Timings& timings);
  void measure();

  Tuning& tuning_;
  QComboBox* signatures_;
  ElidedLabel* verdict_;
  QPushButton* measure_;
  Chart* distribution_;
  Chart* bySize_;
  Chart* gain_;
  ElidedLabel* listHeading_;
  Table* calls_;
  /// The choices below hold for this session and function.
  std::pair<QString, FunctionId> subject_;
  std::optional<uint64_t> reach_;
  storage::Interval listedNs_;
  Side unknownSide_ = Side::eager;
};

}  // namespace jitscope::views
