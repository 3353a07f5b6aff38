#include "views/models/rows_model.h"

#include <QFont>
#include <algorithm>

#include "views/models/presentation.h"

namespace jitscope::views {

Cell textCell(std::string_view text, std::optional<Meaning> mark) {
  return {.text = textOf(text), .mark = mark};
}

Cell countCell(int64_t count) { return {countText(count), count}; }

Cell durationCell(std::optional<double> nanoseconds) { return {durationText(nanoseconds), nanoseconds}; }

Cell momentCell(int64_t timeNs) {
  if (timeNs == storage::never_ns) return durationCell({});
  return {.text = momentText(timeNs), .number = timeNs, .tip = momentText(timeNs, 1e3) + " after the start"};
}

Cell bytesCell(int64_t bytes) { return {textOf(format_bytes(bytes)), bytes}; }

RowsModel::RowsModel(std::vector<Column> columns, QObject* parent)
    : QAbstractTableModel(parent), columns_(std::move(columns)) {}

void RowsModel::setRows(std::vector<Row> rows, bool arePredicted) {
  arePredicted_ = arePredicted;
  show(&rows);
}

void RowsModel::setTitle(int column, const QString& title) {
  columns_.at(column).title = title;
  emit headerDataChanged(Qt::Horizontal, column, column);
}

void RowsModel::search(const QString& text) {
  search_ = text;
  show(nullptr);
}

void RowsModel::sort(int column, Qt::SortOrder order) {
  sortColumn_ = column;
  order_ = order;
  show(nullptr);
}

std::vector<size_t> RowsModel::arrange(const std::vector<Row>& rows) const {
  const auto matches = [&](const Cell& cell) {
    return !cell.number && (cell.text.contains(search_, Qt::CaseInsensitive) ||
                            cell.tip.contains(search_, Qt::CaseInsensitive));
  };
  std::vector<size_t> shown;
  for (size_t row = 0; row < rows.size(); ++row) {
    if (search_.isEmpty() || std::ranges::any_of(rows[row].cells, matches)) shown.push_back(row);
  }
  if (sortColumn_ < 0 || sortColumn_ >= columnCount()) return shown;
  std::ranges::stable_sort(shown, [&](size_t leftRow, size_t rightRow) {
    const Cell* left = &rows[leftRow].cells.at(sortColumn_);
    const Cell* right = &rows[rightRow].cells.at(sortColumn_);
    if (left->number.has_value() != right->number.has_value()) return left->number.has_value();
    if (order_ == Qt::DescendingOrder) std::swap(left, right);
    return left->number ? left->number < right->number
                        : left->text.compare(right->text, Qt::CaseInsensitive) < 0;
  });
  return shown;
}

void RowsModel::show(std::vector<Row>* rows) {
  emit aboutToRearrange();
  std::vector<size_t> shown = arrange(rows == nullptr ? rows_ : *rows);
  const int before = rowCount();
  const auto after = static_cast<int>(shown.size());
  if (after < before) {
    beginRemoveRows({}, after, before - 1);
    shown_.resize(after);
    endRemoveRows();
  }
  if (rows != nullptr) rows_ = std::move(*rows);
  shown_.assign(shown.begin(), shown.begin() + rowCount());
  if (!shown_.empty()) emit dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
  if (after > before) {
    beginInsertRows({}, before, after - 1);
    shown_ = std::move(shown);
    endInsertRows();
  }
  emit rearranged();
}

int RowsModel::positionOf(qint64 id) const {
  const auto found = std::ranges::find(shown_, id, [&](size_t row) { return rows_[row].id; });
  return found == shown_.end() ? -1 : static_cast<int>(found - shown_.begin());
}

int RowsModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(shown_.size());
}

int RowsModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(columns_.size());
}

QVariant RowsModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const Cell& cell = rowAt(index.row()).cells.at(index.column());
  const bool isPredicted = arePredicted_ || cell.isPredicted;
  if (role == Qt::DisplayRole) return cell.text;
  if (role == Qt::ToolTipRole) {
    return plainTip((isPredicted ? tr("Predicted: ") : "") + (cell.tip.isEmpty() ? cell.text : cell.tip));
  }
  if (role == Qt::DecorationRole && cell.mark) return markPixmap(*cell.mark);
  if (role == Qt::TextAlignmentRole) return headerData(index.column(), Qt::Horizontal, role);
  if (role != Qt::FontRole || !isPredicted) return {};
  QFont italic;
  italic.setItalic(true);
  return italic;
}

QVariant RowsModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) return {};
  const Column& column = columns_[section];
  if (role == Qt::DisplayRole) return column.title;
  if (role == Qt::ToolTipRole) return plainTip(column.tip);
  if (role == Qt::TextAlignmentRole) {
    return (Qt::AlignVCenter | (column.isNumber ? Qt::AlignRight : Qt::AlignLeft)).toInt();
  }
  return {};
}

}  // namespace jitscope::views
