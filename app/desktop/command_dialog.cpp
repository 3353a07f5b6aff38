#include "app/desktop/command_dialog.h"

#include <QBoxLayout>
#include <QClipboard>
#include <QDialogButtonBox>
#include <QGuiApplication>
#include <QPlainTextEdit>
#include <QPushButton>

#include "views/widgets/labels.h"

namespace jitscope::desktop {
namespace {

QDialog* dialogAround(const QString& title, const QString& explanation, const QString& command,
                      QDialogButtonBox* buttons, QWidget* parent) {
  auto* dialog = new QDialog(parent);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle(title);
  QLabel* label = views::plainLabel(explanation);
  label->setWordWrap(true);
  auto* text = new QPlainTextEdit(command);
  text->setAccessibleName(QDialog::tr("The command"));
  text->setReadOnly(true);
  text->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
  QObject::connect(buttons, &QDialogButtonBox::accepted, dialog, &QDialog::accept);
  QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
  auto* column = new QVBoxLayout(dialog);
  column->addWidget(label);
  column->addWidget(text);
  column->addWidget(buttons);
  dialog->resize(720, 240);
  return dialog;
}

}  // namespace

QDialog* confirmingDialog(const QString& title, const QString& explanation, const QString& command,
                          QWidget* parent) {
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
  buttons->addButton(QDialog::tr("&Run"), QDialogButtonBox::AcceptRole)->setObjectName("confirm");
  QDialog* dialog = dialogAround(title, explanation, command, buttons, parent);
  dialog->setObjectName("confirm_run");
  buttons->button(QDialogButtonBox::Cancel)->setDefault(true);
  buttons->button(QDialogButtonBox::Cancel)->setFocus();
  return dialog;
}

QDialog* copyingDialog(const QString& title, const QString& explanation, const QString& command,
                       QWidget* parent) {
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
  QPushButton* copy = buttons->addButton(QDialog::tr("&Copy"), QDialogButtonBox::AcceptRole);
  copy->setObjectName("copy_command");
  QObject::connect(copy, &QPushButton::clicked,
                   [command] { QGuiApplication::clipboard()->setText(command); });
  QDialog* dialog = dialogAround(title, explanation, command, buttons, parent);
  dialog->setObjectName("command_to_copy");
  return dialog;
}

}  // namespace jitscope::desktop
