#pragma once

#include <QWidget>

#include "app/desktop/program.h"

class QComboBox;
class QLabel;
class QLineEdit;
class QTreeWidget;

namespace jitscope::desktop {

/// The ways in: a script of one's own, an example or a session.
class StartPage : public QWidget {
  Q_OBJECT

 public:
  StartPage();

  /// Fills the form, and runs nothing.
  void offerScript(const QString& script);

 signals:
  void runWanted(const jitscope::desktop::Program& program);
  /// With an empty path, people have yet to choose one.
  void sessionWanted(const QString& path);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  QWidget* buildForm();
  void offerInterpreters();
  /// Throws UserError.
  void readOptions(Program& program) const;
  [[nodiscard]] QList<QLineEdit*> rememberedLines() const;
  void submit();

  QLineEdit* script_;
  QLineEdit* arguments_;
  QLineEdit* folder_;
  QLineEdit* environment_;
  QLineEdit* includes_;
  QLineEdit* settings_;
  QLineEdit* profile_;
  QComboBox* interpreter_;
  QComboBox* device_;
  QLabel* complaint_;
  QTreeWidget* recent_;
};

}  // namespace jitscope::desktop
