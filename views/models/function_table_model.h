#pragma once

#include <QAbstractTableModel>
#include <vector>

#include "storage/session_reader.h"

namespace jitscope::views {

/// A row for each function. Rows keep their places as a session grows, so that selections survive.
class FunctionTableModel : public QAbstractTableModel {
  Q_OBJECT

 public:
  enum Column : uint8_t {
    Name,
    Calls,
    Self,
    Graph,
    Eager,
    Speedup,
    Compiles,
    Evictions,
    Verdict,
    Notes,
    ColumnCount
  };
  enum Role : uint16_t { SortRole = Qt::UserRole, IdRole };

  using QAbstractTableModel::QAbstractTableModel;

  void clear();
  void update(const std::vector<storage::FunctionRow>& functions);

  [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
  [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override;
  [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
  [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  std::vector<storage::FunctionRow> rows_;
};

}  // namespace jitscope::views
