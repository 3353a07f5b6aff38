#include "views/models/function_table_model.h"

#include <QHash>
#include <array>

#include "views/models/presentation.h"

namespace jitscope::views {
namespace {

using Model = FunctionTableModel;

struct Heading {
  const char* title;
  const char* meaning;
};

constexpr std::array<Heading, Model::ColumnCount> headings{{
    {"Function", "The functions that work on arrays"},
    {"Calls", "Calls that were not inlined into another function's graph"},
    {"Self time", "All of its calls together, without the recorded functions that they called"},
    {"Graph", "Median of one compiled call"},
    {"Eager", "Median of one call under CPython and NumPy; * includes compiled functions that it calls"},
    {"Speed-up", "Eager time over graph time, compared at equal signatures"},
    {"Compiles", "Graphs compiled"},
    {"Evictions", "Entries dropped to stay within the cache limits"},
    {"Verdict", "What serves its calls"},
    {"Notes", "Why"},
}};

struct Cell {
  QString text;
  QVariant order;
};

Cell words(const std::string& text) { return {QString::fromStdString(text), QString::fromStdString(text)}; }
Cell count(int64_t value) { return {countText(value), qlonglong{value}}; }
Cell time(const std::optional<double>& seconds, bool starred = false) {
  return {durationText(seconds) + (starred && seconds ? "*" : ""), seconds.value_or(-1)};
}

Cell cellOf(const FunctionStats& stats, int column) {
  switch (column) {
    case Model::Name: return words(stats.name);
    case Model::Calls: return count(stats.calls);
    case Model::Self: return time(stats.self_seconds);
    case Model::Graph: return time(stats.graph_seconds);
    case Model::Eager: return time(stats.eager_seconds, stats.eager_contains_compiled);
    case Model::Speedup: return {speedupText(stats.speedup), stats.speedup.value_or(-1)};
    case Model::Compiles: return count(stats.compiles);
    case Model::Evictions: return count(stats.evictions);
    case Model::Verdict: return words(stats.verdict);
    default: return words(stats.reason);
  }
}

QVariant alignmentOf(int column) {
  const bool isNumber = column > Model::Name && column < Model::Verdict;
  return static_cast<int>((isNumber ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
}

}  // namespace

void FunctionTableModel::clear() {
  beginResetModel();
  rows_.clear();
  endResetModel();
}

void FunctionTableModel::update(const std::vector<storage::FunctionRow>& functions) {
  QHash<FunctionId, size_t> placeOf;
  for (size_t place = 0; place < rows_.size(); ++place) placeOf.insert(rows_[place].id, place);
  std::vector<storage::FunctionRow> added;
  for (const storage::FunctionRow& function : functions) {
    if (placeOf.contains(function.id)) {
      rows_[placeOf[function.id]] = function;
    } else {
      added.push_back(function);
    }
  }
  if (!rows_.empty()) emit dataChanged(index(0, 0), index(rowCount() - 1, ColumnCount - 1));
  if (added.empty()) return;
  beginInsertRows({}, rowCount(), rowCount() + static_cast<int>(added.size()) - 1);
  rows_.insert(rows_.end(), added.begin(), added.end());
  endInsertRows();
}

int FunctionTableModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(rows_.size());
}

int FunctionTableModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : ColumnCount;
}

QVariant FunctionTableModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const auto& [id, stats] = rows_[index.row()];
  switch (role) {
    case Qt::DisplayRole: return cellOf(stats, index.column()).text;
    case SortRole: return cellOf(stats, index.column()).order;
    case IdRole: return id;
    case Qt::TextAlignmentRole: return alignmentOf(index.column());
    case Qt::DecorationRole:
      return index.column() == Verdict ? QVariant(verdictColour(stats.verdict)) : QVariant();
    case Qt::ToolTipRole:
      if (index.column() == Name) {
        return QString("%1:%2").arg(QString::fromStdString(stats.file)).arg(stats.line).toHtmlEscaped();
      }
      return index.column() >= Verdict ? QVariant(QString::fromStdString(stats.reason).toHtmlEscaped())
                                       : QVariant();
    default: return {};
  }
}

QVariant FunctionTableModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= ColumnCount) return {};
  if (role == Qt::TextAlignmentRole) return alignmentOf(section);
  if (role == Qt::ToolTipRole) return tr(headings[section].meaning);
  return role == Qt::DisplayRole ? tr(headings[section].title) : QVariant();
}

}  // namespace jitscope::views
