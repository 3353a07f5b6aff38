#include "views/widgets/table.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QMenu>
#include <QPainter>
#include <QScopedValueRollback>
#include <numeric>

#include <QStyledItemDelegate>
#include "views/widgets/labels.h"
#include "views/widgets/target_menu.h"

namespace jitscope::views {
namespace {

constexpr int rowsMeasured = 60;
constexpr int widestColumn = 300;
constexpr int narrowestWideColumn = 130;

class NameDelegate : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

 protected:
  void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
    constexpr int margins = 14;
    QStyledItemDelegate::initStyleOption(option, index);
    if (option->rect.isValid()) {
      option->text = fittedName(option->text, option->fontMetrics, option->rect.width() - margins);
    }
  }
};

}  // namespace

Table::Table(Workspace& workspace, const char* name, const QString& title, const std::vector<Column>& columns,
             int wide)
    : workspace_(workspace), rows_(new RowsModel(columns, this)), wide_(wide), widths_(rows_->columnCount()) {
  setObjectName(name);
  setAccessibleName(title);
  setModel(rows_);
  for (int column = 0; column < std::ssize(columns); ++column) {
    if (columns[column].isName) setItemDelegateForColumn(column, new NameDelegate(this));
  }
  setSelectionBehavior(SelectRows);
  setAlternatingRowColors(true);
  setShowGrid(false);
  setWordWrap(false);
  setTabKeyNavigation(false);
  setHorizontalScrollMode(ScrollPerPixel);
  setMinimumSize(160, 70);
  verticalHeader()->hide();
  verticalHeader()->setMinimumSectionSize(0);
  verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
  horizontalHeader()->setHighlightSections(false);
  horizontalHeader()->setMinimumSectionSize(12);
  horizontalHeader()->setSortIndicator(-1, Qt::DescendingOrder);
  setSortingEnabled(true);
  connect(horizontalHeader(), &QHeaderView::sectionResized, this, [this] { hasOwnWidths_ |= !isFitting_; });
  connect(rows_, &RowsModel::aboutToRearrange, this, &Table::rememberSelection);
  connect(rows_, &RowsModel::rearranged, this, &Table::restoreSelection);
  // A click on the row that was marked for the user is a choice too, so that live updates leave it alone.
  connect(this, &QTableView::pressed, this, [this] {
    if (picksUnderWay_ == 0) currentChanged(currentIndex(), currentIndex());
  });
  connect(this, &QTableView::doubleClicked, this, [this](const QModelIndex& cell) {
    workspace_.showSource(Target(rows_->rowAt(cell.row()).target));
  });
  connect(&workspace, &Workspace::opened, this, [this] { std::ranges::fill(widths_, 0); });
}

void Table::setEmptyText(const QString& text) {
  emptyText_ = text;
  viewport()->update();
}

const Row* Table::currentRow() const {
  return currentIndex().isValid() && selectionModel()->hasSelection() ? &rows_->rowAt(currentIndex().row())
                                                                      : nullptr;
}

void Table::setColumnShown(int column, bool isShown) {
  const QScopedValueRollback fitting(isFitting_, true);
  setColumnHidden(column, !isShown);
}

void Table::markRow(qint64 id) {
  // An update that arrives just after a click must not take that back.
  if (currentRow() != nullptr && (currentRow()->id == id || picksUnderWay_ > 0)) return;
  const QScopedValueRollback moving(isMoving_, true);
  selectionModel()->setCurrentIndex(rows_->index(rows_->positionOf(id), 0),
                                    QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

void Table::rememberSelection() {
  isMoving_ = true;
  currentId_ = currentRow() == nullptr ? std::nullopt : std::optional(currentRow()->id);
  selectedIds_.clear();
  for (const QItemSelectionRange& range : selectionModel()->selection()) {
    for (int row = range.top(); row <= range.bottom(); ++row) selectedIds_.push_back(rows_->rowAt(row).id);
  }
  std::ranges::sort(selectedIds_);
}

void Table::restoreSelection() {
  QItemSelection selection;
  for (int row = 0; row < rows_->rowCount() && !selectedIds_.empty(); ++row) {
    const int first = row;
    while (row < rows_->rowCount() && std::ranges::binary_search(selectedIds_, rows_->rowAt(row).id)) ++row;
    if (row > first) {
      selection.select(rows_->index(first, 0), rows_->index(row - 1, rows_->columnCount() - 1));
    }
  }
  setAutoScroll(false);
  selectionModel()->setCurrentIndex(
      rows_->index(currentId_ ? rows_->positionOf(*currentId_) : -1, std::max(0, currentIndex().column())),
      QItemSelectionModel::NoUpdate);
  selectionModel()->select(selection, QItemSelectionModel::ClearAndSelect);
  setAutoScroll(true);
  isMoving_ = false;
  for (int column = 0; column < rows_->columnCount(); ++column) {
    int width = fontMetrics().horizontalAdvance(
                    rows_->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString()) +
                16;
    if (column == horizontalHeader()->sortIndicatorSection()) width += 14;
    for (int row = 0; row < std::min(rowsMeasured, rows_->rowCount()); ++row) {
      const Cell& cell = rows_->rowAt(row).cells[column];
      width = std::max(width, fontMetrics().horizontalAdvance(cell.text.left(200)) + (cell.mark ? 40 : 16));
    }
    widths_[column] = std::max(widths_[column], std::min(width, widestColumn));
  }
  fitColumns();
}

void Table::fitColumns() {
  if (hasOwnWidths_) return;
  const QScopedValueRollback fitting(isFitting_, true);
  int spare = viewport()->width();
  // On a wide screen all columns grow a little, so that a row's numbers stay near its name.
  const int extra = std::clamp(
      (spare - std::reduce(widths_.begin(), widths_.end()) - widestColumn / 2) / rows_->columnCount(), 0, 50);
  for (int column = 0; column < rows_->columnCount(); ++column) {
    if (column == wide_ || isColumnHidden(column)) continue;
    setColumnWidth(column, widths_[column] + extra);
    spare -= widths_[column] + extra;
  }
  setColumnWidth(wide_, std::max(spare, std::min(widths_[wide_], narrowestWideColumn)));
}

void Table::resizeEvent(QResizeEvent* event) {
  QTableView::resizeEvent(event);
  fitColumns();
}

void Table::currentChanged(const QModelIndex& current, const QModelIndex& previous) {
  QTableView::currentChanged(current, previous);
  if (isMoving_) return;
  ++picksUnderWay_;
  // Taking the focus makes the first row current too, without selecting it.
  QMetaObject::invokeMethod(
      this,
      [this, id = current.isValid() ? rows_->rowAt(current.row()).id : -1] {
        --picksUnderWay_;
        if (currentRow() != nullptr && currentRow()->id == id) emit picked(Target(currentRow()->target));
      },
      Qt::QueuedConnection);
}

QString Table::asText(bool isAll) const {
  QStringList lines;
  for (int row = -1; row < rows_->rowCount(); ++row) {
    if (row >= 0 && !isAll && !selectionModel()->isRowSelected(row)) continue;
    QStringList cells;
    for (int column = 0; column < rows_->columnCount(); ++column) {
      const QModelIndex cell = rows_->index(row, column);
      const QString text =
          (row < 0 ? rows_->headerData(column, Qt::Horizontal, Qt::DisplayRole) : cell.data())
              .toString()
              .simplified();
      // Italics are lost on the way.
      const bool isPredictedNumber =
          cell.data(Qt::FontRole).isValid() && rows_->rowAt(row).cells[column].number;
      cells << (isPredictedNumber ? "~" + text : text);
    }
    lines << cells.join('\t');
  }
  return lines.join('\n') + '\n';
}

void Table::keyPressEvent(QKeyEvent* event) {
  if (event->matches(QKeySequence::Copy)) {
    QGuiApplication::clipboard()->setText(asText(!selectionModel()->hasSelection()));
  } else if ((event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) && currentRow() != nullptr) {
    workspace_.showSource(Target(currentRow()->target));
  } else {
    QTableView::keyPressEvent(event);
  }
}

void Table::contextMenuEvent(QContextMenuEvent* event) {
  auto* menu = new QMenu(this);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  if (currentRow() != nullptr) addTargetActions(*menu, workspace_, currentRow()->target);
  menu->addActions(actions());
  menu->addAction(tr("&Copy the selected rows"), this,
                  [this] { QGuiApplication::clipboard()->setText(asText(false)); });
  menu->addAction(tr("Copy &all rows"), this,
                  [this] { QGuiApplication::clipboard()->setText(asText(true)); });
  QMenu* sorting = menu->addMenu(tr("Sort &by"));
  for (int column = 0; column < rows_->columnCount(); ++column) {
    sorting->addAction(
        rows_->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString(), this, [this, column] {
          const bool isFalling = horizontalHeader()->sortIndicatorSection() == column &&
                                 horizontalHeader()->sortIndicatorOrder() == Qt::DescendingOrder;
          sortByColumn(column, isFalling ? Qt::AscendingOrder : Qt::DescendingOrder);
        });
  }
  menu->popup(event->globalPos());
}

void Table::paintEvent(QPaintEvent* event) {
  QTableView::paintEvent(event);
  if (rows_->rowCount() > 0) return;
  QPainter painter(viewport());
  painter.setPen(quietColour());
  painter.drawText(viewport()->rect().adjusted(12, 0, -12, 0), Qt::AlignCenter | Qt::TextWordWrap,
                   emptyText_);
}

}  // namespace jitscope::views
