#pragma once

#include <QWidget>

#include "views/models/tuning.h"

class QBoxLayout;
class QLabel;
class QPushButton;
class QScrollArea;

namespace jitscope::views {

class ElidedLabel;

/// The ranked losses, each with a button that tries its remedy and one that shows its line.
class FindingsList : public QWidget {
  Q_OBJECT

 public:
  explicit FindingsList(Tuning& tuning);

  void present(const Scene& scene);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  /// Its widgets are kept from one update to the next, so that a live one never swallows a click.
  struct Item {
    QWidget* frame = nullptr;
    QLabel* loss = nullptr;
    QLabel* text = nullptr;
    QLabel* remedy = nullptr;
    QPushButton* tryIt = nullptr;
    QPushButton* line = nullptr;
    storage::Finding finding;
  };

  void addItem();
  /// It takes no more height than its findings need.
  void fit();

  Tuning& tuning_;
  QScrollArea* area_;
  ElidedLabel* note_;
  QLabel* empty_;
  QBoxLayout* column_ = nullptr;
  std::vector<Item> items_;
};

}  // namespace jitscope::views
