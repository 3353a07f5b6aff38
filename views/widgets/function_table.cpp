#include "views/widgets/function_table.h"

#include <QHeaderView>
#include <algorithm>

namespace jitscope::views {

FunctionTable::FunctionTable(QWidget* parent) : QTreeView(parent) {
  sorted_.setSourceModel(&functions_);
  sorted_.setSortRole(FunctionTableModel::SortRole);
  setModel(&sorted_);
  setAccessibleName(tr("Functions"));
  setRootIsDecorated(false);
  setUniformRowHeights(true);
  setAlternatingRowColors(true);
  setAllColumnsShowFocus(true);
  setIconSize({10, 10});
  setStyleSheet("QTreeView::item { padding: 3px 5px; }");
  setSortingEnabled(true);
  sortByColumn(FunctionTableModel::Self, Qt::DescendingOrder);
  header()->setSectionResizeMode(QHeaderView::ResizeToContents);

  connect(selectionModel(), &QItemSelectionModel::selectionChanged, this, [this] {
    const QModelIndexList rows = selectionModel()->selectedRows();
    if (rows.isEmpty()) return;
    isSelectionSettled_ = true;
    const FunctionId function = rows[0].data(FunctionTableModel::IdRole).toUInt();
    if (std::exchange(selected_, function) != function) emit functionSelected(function);
  });
  connect(this, &QTreeView::pressed, this, [this] { isSelectionSettled_ = true; });
}

void FunctionTable::clear() {
  functions_.clear();
  selected_ = 0;
  isSelectionSettled_ = false;
}

void FunctionTable::present(const std::vector<storage::FunctionRow>& functions) {
  functions_.update(functions);
  if (!isSelectionSettled_ && !functions.empty()) selectByDefault(functions);
}

void FunctionTable::selectByDefault(const std::vector<storage::FunctionRow>& functions) {
  const auto compared =
      std::ranges::find_if(functions, [](const auto& row) { return row.stats.speedup.has_value(); });
  const FunctionId wanted = compared != functions.end() ? compared->id : functions[0].id;
  setCurrentIndex(
      sorted_.match(sorted_.index(0, 0), FunctionTableModel::IdRole, wanted, 1, Qt::MatchExactly).value(0));
  isSelectionSettled_ = compared != functions.end();
}

}  // namespace jitscope::views
