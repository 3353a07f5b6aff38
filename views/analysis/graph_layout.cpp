#include "views/analysis/graph_layout.h"

#include <algorithm>
#include <map>

namespace jitscope::views {
namespace {

constexpr size_t widest_row = 3;

class Layouter {
 public:
  explicit Layouter(const Outline& outline) : nodes_(outline.nodes), is_placed_(nodes_.size()) {
    layout_.places.resize(nodes_.size());
  }

  GraphLayout run() && {
    std::map<uint32_t, std::vector<uint32_t>> blocks;
    for (uint32_t node = 0; node < nodes_.size(); ++node) blocks[nodes_[node].block].push_back(node);
    for (const auto& [block, members] : blocks) {
      std::map<uint32_t, std::vector<uint32_t>> tasks;
      for (const uint32_t node : members) {
        if (nodes_[node].task) tasks[*nodes_[node].task].push_back(node);
      }
      for (const auto& [task, fused] : tasks) {
        add_band({block}, loose_sources_of(fused));
        add_band({block, task}, fused);
      }
      std::vector<uint32_t> rest = members;
      std::erase_if(rest, [&](uint32_t node) { return is_placed_[node]; });
      add_band({block}, rest);
    }
    return std::move(layout_);
  }

 private:
  /// The inputs, views and scalars that they need and that have no place yet, in program order.
  std::vector<uint32_t> loose_sources_of(std::vector<uint32_t> pending) {
    std::vector<uint32_t> found;
    while (!pending.empty()) {
      const uint32_t node = pending.back();
      pending.pop_back();
      for (const uint32_t operand : nodes_[node].operands) {
        if (is_placed_[operand] || nodes_[operand].task || nodes_[operand].block != nodes_[node].block) {
          continue;
        }
        is_placed_[operand] = true;
        found.push_back(operand);
        pending.push_back(operand);
      }
    }
    std::ranges::sort(found);
    return found;
  }

  void add_band(GraphLayout::Band band, const std::vector<uint32_t>& members) {
    if (members.empty()) return;
    std::vector<std::vector<uint32_t>> rows;
    std::map<uint32_t, size_t> row_of;
    for (const uint32_t node : members) {
      size_t row = nodes_[node].kind == Outline::Node::Kind::control ? rows.size() : 0;
      for (const uint32_t operand : nodes_[node].operands) {
        if (const auto above = row_of.find(operand); above != row_of.end()) {
          row = std::max(row, above->second + 1);
        }
      }
      while (row < rows.size() && rows[row].size() == widest_row) ++row;
      rows.resize(std::max(rows.size(), row + 1));
      rows[row].push_back(node);
      row_of[node] = row;
      is_placed_[node] = true;
    }
    for (std::vector<uint32_t>& row : rows) add_row(row);
    layout_.bands.push_back(band);
  }

  /// Nodes keep the order of what they read, which saves crossings.
  void add_row(std::vector<uint32_t>& row) {
    std::ranges::stable_sort(row, {}, [&](uint32_t node) {
      double sum = 0;
      for (const uint32_t operand : nodes_[node].operands) sum += layout_.places[operand].column;
      return sum / std::max(1.0, static_cast<double>(nodes_[node].operands.size()));
    });
    double column = -static_cast<double>(row.size() - 1) / 2;
    for (const uint32_t node : row) layout_.places[node] = {column++, layout_.rows, layout_.bands.size()};
    ++layout_.rows;
  }

  const std::vector<Outline::Node>& nodes_;
  std::vector<bool> is_placed_;
  GraphLayout layout_;
};

}  // namespace

GraphLayout lay_out(const Outline& outline) { return Layouter(outline).run(); }

}  // namespace jitscope::views
