#include "app/desktop/window_options.h"

#include <QCommandLineParser>
#include <QFileInfo>
#include <cmath>

#include "app/desktop/view_docks.h"
#include "storage/read/session_reader.h"
#include "views/models/presentation.h"

namespace jitscope::desktop {
namespace {

[[noreturn]] void refuse(const QString& message) { throw UserError(message.toStdString()); }

int64_t nanosecondsIn(const QString& seconds, const QString& option) {
  bool isNumber = false;
  const double value = seconds.toDouble(&isNumber);
  if (!isNumber || std::isnan(value) || value < 0 || value > 1e8) {
    refuse(QString("%1 takes seconds since the start, not '%2'").arg(option, seconds));
  }
  return std::llround(value * 1e9);
}

void readTarget(const QStringList& words, WindowOptions& options) {
  if (words.isEmpty()) return;
  if (!isScript(words[0])) {
    storage::open_session(views::nativePath(words[0]));
    if (words.size() > 1) {
      refuse(QString("a session takes no arguments, and '%1' is one; to compare two, use --against")
                 .arg(words[1]));
    }
    options.session = words[0];
  } else if (QFileInfo::exists(words[0])) {
    options.program = {.words = words, .launch = {std::exchange(options.settings, {})}};
  } else {
    refuse("cannot open the script " + words[0] + ": No such file or directory");
  }
}

void readLooks(const QCommandLineParser& parser, WindowOptions& options) {
  options.view = parser.value("view");
  if (parser.isSet("view") && !ViewDocks::viewNames().contains(options.view)) {
    refuse(QString("there is no view '%1'; the views are %2")
               .arg(options.view, ViewDocks::viewNames().join(", ")));
  }
  if (parser.isSet("theme")) {
    options.isDark = parser.value("theme") == "dark";
    if (!*options.isDark && parser.value("theme") != "light") {
      refuse(QString("--theme is light or dark, not '%1'").arg(parser.value("theme")));
    }
  }
  if (parser.isSet("size")) {
    const QString size = parser.value("size");
    options.size = {size.section('x', 0, 0).toInt(), size.section('x', 1).toInt()};
    if (options.size.isEmpty() || std::max(options.size.width(), options.size.height()) > 16'000) {
      refuse(QString("--size is a width and a height such as 1366x768, not '%1'").arg(size));
    }
  }
}

}  // namespace

const char* WindowOptions::help() {
  return "Usage: jitscope gui [SCRIPT | SESSION] [OPTIONS] [-- SCRIPT_ARGS...]\n\n"
         "  --view NAME           summary, flame, memory, timings, timeline, guards, cache, source, tuner,\n"
         "                        compare, ops or devices\n"
         "  --function NAME       Select this function\n"
         "  --set KEY=VALUE       A setting for the script, or to replay a finished session with\n"
         "  --against SESSION     Compare with this session\n"
         "  --range FROM:TO       Zoom to these seconds of a session\n"
         "  --at SECONDS          Put the playhead there\n"
         "  --theme light|dark\n"
         "  --size WIDTHxHEIGHT\n"
         "  --screenshot OUT.png  Save a picture once the program has ended or run for 5 s, and exit";
}

WindowOptions WindowOptions::parse(const QStringList& words) {
  QCommandLineParser parser;
  parser.addOption(QCommandLineOption(QStringList{"h", "help"}));
  for (const char* name :
       {"view", "function", "set", "against", "range", "at", "theme", "size", "screenshot"}) {
    parser.addOption({name, "", "VALUE"});
  }
  if (!parser.parse(words)) {
    refuse(parser.errorText() + " A script's own options go after --. See `jitscope gui --help`.");
  }
  WindowOptions options{.wantsHelp = parser.isSet("help"),
                        .against = parser.value("against"),
                        .function = parser.value("function"),
                        .screenshot = parser.value("screenshot")};
  if (options.wantsHelp) return options;
  readLooks(parser, options);
  for (const QString& setting : parser.values("set")) {
    options.settings.push_back(Assignment::parse(setting.toStdString()));
  }
  if (parser.isSet("at")) options.playheadNs = nanosecondsIn(parser.value("at"), "--at");
  if (parser.isSet("range")) {
    options.range = {nanosecondsIn(parser.value("range").section(':', 0, 0), "--range"),
                     nanosecondsIn(parser.value("range").section(':', 1), "--range")};
    if (options.range->end_ns <= options.range->begin_ns) {
      refuse("--range must end after it begins, as in 1.5:2");
    }
  }
  readTarget(parser.positionalArguments(), options);
  if (!options.against.isEmpty()) storage::open_session(views::nativePath(options.against));
  for (const QString name : {"function", "set", "against", "range", "at"}) {
    const bool needsSession = name == "range" || name == "at";
    if (parser.isSet(name) && options.session.isEmpty() && (needsSession || !options.program)) {
      refuse(QString("--%1 needs a %2").arg(name, needsSession ? "session" : "script or a session"));
    }
  }
  if (!options.session.isEmpty()) {
    storage::SessionReader session(views::nativePath(options.session));
    if (session.info().live && !options.settings.empty()) {
      refuse("that session is still being recorded; `jitscope set` changes its program's settings");
    }
    std::vector<std::string> names{options.function.toStdString()};
    for (const Assignment& setting : options.settings) names.push_back(setting.function);
    for (const std::string& name : names) {
      if (!session.info().live && !session.has_function(name)) {
        refuse(QString("%1 has no function named '%2'; `jitscope report` lists them")
                   .arg(options.session, views::textOf(name)));
      }
    }
  }
  return options;
}

}  // namespace jitscope::desktop
