#pragma once

#include "views/analysis/line_notes.h"
#include "views/widgets/view.h"

class QComboBox;

namespace jitscope::views {

class CodeView;
class ElidedLabel;
class EntryPicker;
class GraphView;
class Table;
struct SourceSheets;

/// The recorded source with what happened at each line, beside the graph, its kernels and the bytecode.
class SourcePage : public View {
  Q_OBJECT

 public:
  explicit SourcePage(Workspace& workspace);

 protected:
  void refresh(const Scene& scene) override;
  [[nodiscard]] bool needsFunction() const override { return false; }

 private:
  void goTo(const QString& file, int line);
  void present(const Scene& scene, SourceSheets sheets);
  void followLine(int line);

  QComboBox* files_;
  QComboBox* scale_;
  ElidedLabel* remark_;
  CodeView* source_;
  Table* notes_;
  EntryPicker* picker_;
  QComboBox* parts_;
  GraphView* graph_;
  QComboBox* form_;
  CodeView* kernels_;
  Table* bytecode_;
  /// The graph, kernels and bytecode of the selected function.
  QWidget* beside_ = nullptr;
  /// The place below holds for this session and function.
  std::pair<QString, FunctionId> subject_;
  QString file_;
  /// 0 once it has been shown.
  int wantedLine_ = 0;
  bool prefersHottestLine_ = false;
};

}  // namespace jitscope::views
