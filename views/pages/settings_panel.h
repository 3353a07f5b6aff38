#pragma once

#include <QScrollArea>

#include "views/models/tuning.h"

class QComboBox;
class QToolButton;

namespace jitscope::views {

class SettingField;

/// Every setting, for all functions or the selected one. It stays beside whichever view is open.
class SettingsPanel : public QScrollArea {
  Q_OBJECT

 public:
  explicit SettingsPanel(Tuning& tuning);

  [[nodiscard]] QSize minimumSizeHint() const override;
  [[nodiscard]] QSize sizeHint() const override { return minimumSizeHint(); }

 private:
  void follow();

  Tuning& tuning_;
  QComboBox* scope_;
  QComboBox* device_;
  QToolButton* more_;
  std::vector<SettingField*> fields_;
};

}  // namespace jitscope::views
