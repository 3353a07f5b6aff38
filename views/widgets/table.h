#pragma once

#include <QTableView>

#include "views/models/rows_model.h"
#include "views/models/workspace.h"

namespace jitscope::views {

/// Rows that can be sorted and copied. Enter or a double click goes to a row's source line.
class Table : public QTableView {
  Q_OBJECT

 public:
  /// Column `wide` takes the room that the others leave.
  Table(Workspace& workspace, const char* name, const QString& title, const std::vector<Column>& columns,
        int wide);

  RowsModel& rows() { return *rows_; }
  void setEmptyText(const QString& text);
  void setColumnShown(int column, bool isShown);
  /// Without a signal.
  void markRow(qint64 id);
  /// Null if there is none.
  [[nodiscard]] const Row* currentRow() const;
  /// All rows or the selected ones, under a header, with tabs between the cells.
  [[nodiscard]] QString asText(bool isAll) const;

 signals:
  void picked(const jitscope::views::Target& target);

 protected:
  void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
  void keyPressEvent(QKeyEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

 private:
  void rememberSelection();
  void restoreSelection();
  void fitColumns();

  Workspace& workspace_;
  RowsModel* rows_;
  int wide_;
  QString emptyText_;
  std::optional<qint64> currentId_;
  std::vector<qint64> selectedIds_;
  bool isMoving_ = false;
  int picksUnderWay_ = 0;
  bool isFitting_ = false;
  bool hasOwnWidths_ = false;
  /// They only grow, so that live numbers do not make the columns jitter.
  std::vector<int> widths_;
};

}  // namespace jitscope::views
