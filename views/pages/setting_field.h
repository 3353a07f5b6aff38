#pragma once

#include <QObject>

#include "views/models/tuning.h"

class QComboBox;
class QGridLayout;
class QLabel;
class QLineEdit;
class QSlider;

namespace jitscope::views {

/// The controls of one setting: a list or a number field, and for the main ones a slider.
class SettingField : public QObject {
  Q_OBJECT

 public:
  /// It adds its rows to the grid.
  SettingField(Tuning& tuning, const SettingInfo& setting, QGridLayout& grid);

  /// Its value is not the default.
  [[nodiscard]] bool isChanged() const { return isChanged_; }
  /// Shows the value in force, unless people are changing it.
  void follow();

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  void buildSlider();
  void apply(const QString& value, int gesture = 0);
  [[nodiscard]] QString displayed(const std::string& value) const;

  Tuning& tuning_;
  const SettingInfo& setting_;
  /// The slider's values, rising. A last one of 0 is no limit.
  std::vector<double> stops_;
  QComboBox* list_ = nullptr;
  QLineEdit* field_ = nullptr;
  QSlider* slider_ = nullptr;
  QLabel* label_;
  QLabel* note_;
  QString error_;
  int gesture_ = 0;
  bool hasMoved_ = false;
  bool isChanged_ = false;
};

/// A setting in plain words.
QString titleOf(std::string_view setting);
/// Offers each kind of device, whether or not this machine has it: only the program can tell, and a what-if
/// needs none. With `withPairs`, also each beside the CPU, to be sampled.
void offerDevices(QComboBox& list, bool withPairs);
/// Adds those that the session's functions ran on.
void offerDevicesOf(const Scene& scene, QComboBox& list);

}  // namespace jitscope::views
