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

  static bool hasSlider(const SettingInfo& setting);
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
  QLabel* note_;
  QString error_;
  int gesture_ = 0;
  bool hasMoved_ = false;
};

/// Offers each kind of device. One that this build cannot run on is greyed out, and says why.
void offerDevices(QComboBox& list);

}  // namespace jitscope::views
