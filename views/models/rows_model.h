#pragma once

#include <QAbstractTableModel>
#include <optional>
#include <vector>

#include "views/models/scene.h"
#include "views/models/theme.h"

namespace jitscope::views {

struct Cell {
  QString text;
  /// What it is sorted by. Unknown numbers come last either way.
  std::optional<double> number;
  std::optional<Meaning> mark;
  /// If empty, the text.
  QString tip;
  bool isPredicted = false;
};

Cell textCell(std::string_view text, std::optional<Meaning> mark = {});
Cell countCell(int64_t count);
Cell durationCell(std::optional<double> nanoseconds);
Cell momentCell(int64_t timeNs);
Cell bytesCell(int64_t bytes);

struct Row {
  /// The same from one update to the next.
  qint64 id = 0;
  std::vector<Cell> cells;
  Target target;
};

struct Column {
  QString title;
  QString tip;
  bool isNumber = true;
  /// Its cells are names of functions, which lose their qualifiers first when they are cut.
  bool isName = false;
};

/// A table whose rows are made on any thread, and then sorted and searched here.
class RowsModel : public QAbstractTableModel {
  Q_OBJECT

 public:
  explicit RowsModel(std::vector<Column> columns, QObject* parent = nullptr);

  void setRows(std::vector<Row> rows, bool arePredicted = false);
  void setTitle(int column, const QString& title);
  /// Keeps the rows that have it in some text.
  void search(const QString& text);

  [[nodiscard]] const Row& rowAt(int position) const { return rows_[shown_.at(position)]; }
  /// -1 if it is not shown.
  [[nodiscard]] int positionOf(qint64 id) const;

  [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
  [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override;
  [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
  [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  void sort(int column, Qt::SortOrder order) override;

 signals:
  /// Rows may have changed places. A model reset would lose the scroll position at each live update.
  void aboutToRearrange();
  void rearranged();

 private:
  [[nodiscard]] std::vector<size_t> arrange(const std::vector<Row>& rows) const;
  /// With null, the present rows.
  void show(std::vector<Row>* rows);

  std::vector<Column> columns_;
  std::vector<Row> rows_;
  std::vector<size_t> shown_;
  bool arePredicted_ = false;
  QString search_;
  int sortColumn_ = -1;
  Qt::SortOrder order_ = Qt::AscendingOrder;
};

}  // namespace jitscope::views
