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

/// One function's graph calls against its eager ones, on one device, with its medians on the others.
class TimingsPage : public View {
  Q_OBJECT

 public:
  explicit TimingsPage(Tuning& tuning);

 protected:
  void refresh(const Scene& scene) override;

 private:
  /// Gives the one to show.
  Device listDevices(const Scene& scene);
  void listSignatures(const Scene& scene, Device device);
  /// The first is of the device that is shown.
  void present(const Scene& scene, const std::vector<DeviceTimings>& all);
  void measure();

  Tuning& tuning_;
  QComboBox* devices_;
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
  std::optional<Device> device_;
  std::optional<uint64_t> reach_;
  storage::Interval listedNs_;
  int binsPerBar_ = 1;
  Side unknownSide_ = Side::eager;
  Device shownDevice_;
};

}  // namespace jitscope::views
