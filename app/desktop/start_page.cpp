#include "app/desktop/start_page.h"

#include <QComboBox>

#include <QDateTime>
#include <QFileDialog>
#include <QFormLayout>
#include <QHeaderView>
#include <QLineEdit>
#include <QPushButton>
#include <QTreeWidget>

#include <QRegularExpression>
#include "app/desktop/interpreters.h"
#include "app/desktop/preferences.h"
#include "app/desktop/shell_words.h"
#include "storage/profile/profile_file.h"
#include "views/models/presentation.h"
#include "views/pages/setting_field.h"
#include "views/widgets/labels.h"

namespace jitscope::desktop {
namespace {

using views::rowOf;

QTreeWidget* fileList(const QString& title, const char* name) {
  auto* list = new QTreeWidget;
  list->setObjectName(name);
  list->setAccessibleName(title);
  list->setColumnCount(2);
  list->setHeaderHidden(true);
  list->setRootIsDecorated(false);
  list->setAlternatingRowColors(true);
  list->header()->setSectionResizeMode(0, QHeaderView::ResizeToContents);
  return list;
}

void addFile(QTreeWidget& list, const QFileInfo& file, const QString& remark, const QString& tip) {
  auto* item = new QTreeWidgetItem(&list, {file.fileName() + "   ", remark});
  item->setData(0, Qt::UserRole, file.absoluteFilePath());
  item->setSizeHint(1, {0, list.fontMetrics().height() + 10});
  for (const int column : {0, 1}) item->setToolTip(column, views::plainTip(tip));
  if (list.currentItem() == nullptr) list.setCurrentItem(item);
}

QString fileOf(const QTreeWidgetItem* item) {
  return item == nullptr ? QString() : item->data(0, Qt::UserRole).toString();
}

QTreeWidget* exampleList() {
  QTreeWidget* list = fileList(StartPage::tr("Examples"), "examples");
  for (const QFileInfo& example :
       QDir(packageFolder() + "/examples").entryInfoList({"*.py"}, QDir::Files, QDir::Name)) {
    QFile file(example.filePath());
    const QString docstring = file.open(QIODevice::ReadOnly)
                                  ? QString::fromUtf8(file.read(4000)).section(R"(""")", 1, 1).trimmed()
                                  : QString();
    addFile(*list, example, docstring.section('\n', 0, 0), docstring);
  }
  return list;
}

QString withHomeExpanded(const QString& path) {
  return path.startsWith("~/") ? QDir::homePath() + path.mid(1) : path;
}

}  // namespace

StartPage::StartPage()
    : script_(new QLineEdit),
      arguments_(new QLineEdit),
      folder_(new QLineEdit),
      environment_(new QLineEdit),
      includes_(new QLineEdit),
      settings_(new QLineEdit),
      profile_(new QLineEdit),
      interpreter_(views::namedCombo(tr("Interpreter"), "interpreter", 20)),
      device_(views::namedCombo(tr("Device"), "start_device", 8)),
      complaint_(views::plainLabel({}, "complaint")),
      recent_(fileList(tr("Recent sessions"), "recent")) {
  QTreeWidget* examples = exampleList();
  QPushButton* runExample = views::namedButton(tr("Run the example"), "run_example");
  QPushButton* browse = views::namedButton(tr("Open another…"), "open_session");
  const auto runChosen = [this, examples] {
    if (examples->currentItem() != nullptr) emit runWanted({{fileOf(examples->currentItem())}});
  };
  connect(examples, &QTreeWidget::itemActivated, this, runChosen);
  connect(runExample, &QPushButton::clicked, this, runChosen);
  connect(recent_, &QTreeWidget::itemActivated, this,
          [this](const QTreeWidgetItem* item) { emit sessionWanted(fileOf(item)); });
  connect(browse, &QPushButton::clicked, this, [this] { emit sessionWanted({}); });

  auto* sheet = new QWidget;
  sheet->setMaximumSize(1280, 760);
  auto* grid = new QGridLayout(sheet);
  grid->setHorizontalSpacing(32);
  grid->setVerticalSpacing(14);
  grid->addWidget(views::headingLabel("jitscope", 2.2), 0, 0, 1, 2);
  grid->addWidget(views::quietLabel(
                      tr("Runs a NumPy program as it is, and shows whether compiling paid, why it compiled "
                         "again, and what the limits should be. Drop a script or a session anywhere here.")),
                  1, 0, 1, 2);
  grid->addWidget(views::beneath(rowOf({views::headingLabel(tr("Profile a script"), 1.2)}), buildForm()), 2,
                  0);
  grid->addWidget(
      views::beneath(rowOf({views::headingLabel(tr("Examples"), 1.2), nullptr, runExample}), examples), 3, 0);
  grid->addWidget(
      views::beneath(rowOf({views::headingLabel(tr("Recent sessions"), 1.2), nullptr, browse}), recent_), 2,
      1, 2, 1);
  grid->setRowStretch(3, 1);
  grid->setColumnStretch(0, 4);
  grid->setColumnStretch(1, 3);
  setLayout(rowOf({sheet}));
  layout()->setContentsMargins(24, 12, 24, 12);
  setFocusProxy(script_);
}

QWidget* StartPage::buildForm() {
  auto* form = new QWidget;
  auto* grid = new QGridLayout(form);
  grid->setContentsMargins(0, 6, 0, 0);
  const auto add = [&](const QString& title, QWidget* field, QPushButton* button = nullptr) {
    QLabel* label = views::plainLabel(title);
    label->setBuddy(field);
    field->setAccessibleName(title);
    const int row = grid->rowCount();
    grid->addWidget(label, row, 0);
    grid->addWidget(field, row, 1);
    if (button != nullptr) grid->addWidget(button, row, 2);
    if (const auto* line = qobject_cast<QLineEdit*>(field)) {
      connect(line, &QLineEdit::returnPressed, this, &StartPage::submit);
    }
    return button;
  };
  script_->setObjectName("script");
  script_->setPlaceholderText(tr("train.py, or -m and a module"));
  arguments_->setObjectName("arguments");
  arguments_->setPlaceholderText(tr("Quoted as in a shell"));
  folder_->setObjectName("folder");
  folder_->setPlaceholderText(tr("The script's own"));
  environment_->setObjectName("environment");
  environment_->setPlaceholderText(tr("Variables, as in OMP_NUM_THREADS=1"));
  includes_->setObjectName("includes");
  includes_->setPlaceholderText(tr("Packages or folders to compile, besides those beside the script"));
  settings_->setObjectName("start_settings");
  settings_->setPlaceholderText(tr("To start with, as in limit_count=16 math=fast"));
  profile_->setObjectName("profile");
  profile_->setPlaceholderText(tr("One that was exported before"));
  interpreter_->setEditable(true);
  interpreter_->setInsertPolicy(QComboBox::NoInsert);
  views::offerDevices(*device_, true);
  connect(add(tr("Script"), script_, views::namedButton(tr("Browse…"), "browse_script")),
          &QPushButton::clicked, this, [this] {
            const QString script = QFileDialog::getOpenFileName(this, tr("Profile a script"), script_->text(),
                                                                tr("Python scripts (*.py);;All files (*)"));
            if (!script.isEmpty()) offerScript(script);
          });
  add(tr("Arguments"), arguments_);
  connect(add(tr("Folder"), folder_, views::namedButton(tr("Browse…"), "browse_folder")),
          &QPushButton::clicked, this, [this] {
            const QString folder =
                QFileDialog::getExistingDirectory(this, tr("Run in this folder"), folder_->text());
            if (!folder.isEmpty()) folder_->setText(folder);
          });
  add(tr("Interpreter"), interpreter_);
  add(tr("Environment"), environment_);
  add(tr("Include"), includes_);
  add(tr("Settings"), settings_);
  connect(add(tr("Profile"), profile_, views::namedButton(tr("Browse…"), "browse_profile")),
          &QPushButton::clicked, this, [this] {
            const QString profile = QFileDialog::getOpenFileName(
                this, tr("Start with a profile"), profile_->text(), tr("Profiles (*.json);;All files (*)"));
            if (!profile.isEmpty()) profile_->setText(profile);
          });
  connect(add(tr("Device"), device_, views::namedButton(tr("&Run"), "run")), &QPushButton::clicked, this,
          &StartPage::submit);
  complaint_->setWordWrap(true);
  grid->addWidget(complaint_, grid->rowCount(), 1, 1, 2);
  connect(script_, &QLineEdit::editingFinished, this, &StartPage::offerInterpreters);

  for (QLineEdit* line : rememberedLines()) line->setText(preferences().value(line->objectName()).toString());
  offerInterpreters();
  return form;
}

void StartPage::offerScript(const QString& script) {
  script_->setText(script);
  offerInterpreters();
  arguments_->setFocus();
}

void StartPage::offerInterpreters() {
  if (interpreter_->lineEdit()->isModified()) return;
  QList<std::pair<QString, QVariant>> items;
  for (const QString& python : interpretersFor(withHomeExpanded(script_->text()))) {
    items.append({python, python});
  }
  items.append({tr("Built in"), QString()});
  const bool isSame = interpreter_->count() == items.size() && interpreter_->itemText(0) == items[0].first;
  if (!isSame) views::fillCombo(*interpreter_, items, items[0].second);
}

// Variables may hold secrets, and old settings would go unnoticed, so neither is remembered.
QList<QLineEdit*> StartPage::rememberedLines() const { return {script_, arguments_, folder_, includes_}; }

void StartPage::readOptions(Program& program) const {
  static const QRegularExpression assignment("^[A-Za-z_]\\w*=");
  program.environment = splitWords(environment_->text());
  for (const QString& variable : std::as_const(program.environment)) {
    if (!variable.contains(assignment)) {
      throw UserError("Write each variable as NAME=VALUE, not " + variable.toStdString());
    }
  }
  for (const QString& include : splitWords(includes_->text())) program.includes << withHomeExpanded(include);
  if (device_->currentIndex() > 0) {
    program.launch.settings = {Assignment::checked("device", device_->currentText().toStdString())};
  }
  for (const QString& setting : splitWords(settings_->text())) {
    program.launch.settings.push_back(Assignment::parse(setting.toStdString()));
  }
  if (const QString profile = withHomeExpanded(profile_->text().trimmed()); !profile.isEmpty()) {
    program.launch.profile = storage::read_profile(views::nativePath(QDir(program.folder).filePath(profile)),
                                                   views::decodeJsonText);
  }
}

void StartPage::submit() {
  offerInterpreters();
  const QString script = withHomeExpanded(script_->text().trimmed());
  const bool isModule = script.startsWith("-m ");
  Program program{.folder = withHomeExpanded(folder_->text())};
  const int offered = interpreter_->findText(interpreter_->currentText());
  program.interpreter = offered >= 0 ? interpreter_->itemData(offered).toString()
                                     : withHomeExpanded(interpreter_->currentText().trimmed());
  try {
    const QFileInfo file(QDir(program.folder), script);
    if (script.isEmpty()) throw UserError("Name a script, or run an example.");
    if (!QDir(program.folder).exists()) throw UserError("There is no folder " + program.folder.toStdString());
    if (!isModule && !file.exists()) {
      throw UserError("There is no file " + file.absoluteFilePath().toStdString());
    }
    program.words = (isModule ? splitWords(script) : QStringList{file.absoluteFilePath()}) +
                    splitWords(arguments_->text());
    if (program.folder.isEmpty() && !isModule) program.folder = file.absolutePath();
    readOptions(program);
  } catch (const UserError& problem) {
    complaint_->setText(QString::fromUtf8(problem.what()));
    return;
  }
  complaint_->clear();
  for (const QLineEdit* line : rememberedLines()) {
    preferences().setValue(line->objectName(), line->text());
  }
  emit runWanted(program);
}

void StartPage::showEvent(QShowEvent* /*event*/) {
  recent_->clear();
  for (const QString& path : recentSessions()) {
    const QFileInfo file(path);
    addFile(*recent_, file,
            file.lastModified().toString("d MMM, HH:mm") + ", " + views::textOf(format_bytes(file.size())),
            path);
  }
  if (recent_->topLevelItemCount() == 0) {
    (new QTreeWidgetItem(recent_, {tr("Sessions that you record or open will be listed here.")}))
        ->setFlags(Qt::NoItemFlags);
  }
}

}  // namespace jitscope::desktop
