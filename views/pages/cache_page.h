#pragma once

#include "engine/policy/settings_store.h"
#include "views/models/tuning.h"
#include "views/widgets/view.h"

class QPushButton;

namespace jitscope::views {

class ElidedLabel;
class Table;
class TimeCanvas;

/// Each entry's life, and what the cache held against its limits.
class CachePage : public View {
  Q_OBJECT

 public:
  explicit CachePage(Tuning& tuning);

 protected:
  void refresh(const Scene& scene) override;

 private:
  /// The chosen entry, if the running program still holds it.
  [[nodiscard]] const storage::EntryLife* commandable();

  TimeCanvas* canvas_;
  ElidedLabel* note_;
  QPushButton* pin_;
  QPushButton* evict_;
  Table* entries_;
};

}  // namespace jitscope::views
