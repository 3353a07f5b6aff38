#pragma once

#include <QSortFilterProxyModel>
#include <QTreeView>

#include "views/models/function_table_model.h"

namespace jitscope::views {

/// The sortable table. Until someone picks a row, it selects a function that has both timings.
class FunctionTable : public QTreeView {
  Q_OBJECT

 public:
  explicit FunctionTable(QWidget* parent = nullptr);

  void clear();
  void present(const std::vector<storage::FunctionRow>& functions);

 signals:
  void functionSelected(jitscope::FunctionId function);

 private:
  void selectByDefault(const std::vector<storage::FunctionRow>& functions);

  FunctionTableModel functions_;
  QSortFilterProxyModel sorted_;
  FunctionId selected_ = 0;
  bool isSelectionSettled_ = false;
};

}  // namespace jitscope::views
