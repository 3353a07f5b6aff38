#pragma once

#include <QElapsedTimer>
#include <QTimer>
#include <QWidget>
#include <map>

#include "views/models/session_snapshot.h"

class QComboBox;
class QDoubleSpinBox;
class QLabel;
class QSlider;
class QSpinBox;

namespace jitscope::views {

/// Shows the settings in force, and changes them while the program runs.
class TuningPanel : public QWidget {
  Q_OBJECT

 public:
  explicit TuningPanel(QWidget* parent = nullptr);

  void present(const SessionSnapshot& snapshot);

 signals:
  void assigned(const jitscope::Assignment& assignment);

 private:
  void connectControls();
  void showValues();
  void queue(const std::string& name, const QString& value);

  QComboBox* scope_;
  QSlider* adjCoefSlider_;
  QDoubleSpinBox* adjCoef_;
  QSpinBox* limitCount_;
  QComboBox* mode_;
  QLabel* hint_;
  Settings globalSettings_;
  Settings functionSettings_;
  std::string functionScope_;
  /// A drag makes many values; only the latest of each setting is sent, a few times a second.
  std::map<std::string, Assignment> unsent_;
  QTimer sendTimer_;
  /// The file lags behind the controls, and must not pull them back meanwhile.
  QElapsedTimer sinceEdit_;
};

}  // namespace jitscope::views
