#include "app/cli/command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>

#include "app/cli/report.h"
#include "storage/commands.h"

namespace jitscope::cli {
namespace {

constexpr int error_status = 2;

/// Moves the program and its arguments out of `record`'s own, as `python` does: they start at the first word
/// that is no option, or at -m, and nothing after that is ours.
void split_off_program(const CLI::App& record, std::vector<std::string>& arguments, RecordRequest& request) {
  auto word = arguments.begin() + 1;
  while (word != arguments.end() && word->starts_with('-') && *word != "-m" && *word != "--") {
    const CLI::Option* option = record.get_option_no_throw(*word++);
    if (option != nullptr && option->get_items_expected_min() > 0 && word != arguments.end()) ++word;
  }
  if (word == arguments.end()) return;
  request.is_module = *word == "-m";
  request.program.assign(word->starts_with('-') ? word + 1 : word, arguments.end());
  arguments.erase(word, arguments.end());
}

std::vector<Assignment> parse_assignments(const std::vector<std::string>& texts,
                                          const std::string& function) {
  std::vector<Assignment> assignments;
  assignments.reserve(texts.size());
  for (const std::string& text : texts) assignments.push_back(Assignment::parse(text, function));
  return assignments;
}

std::string settings_help() {
  std::string text = "Settings:\n";
  for (const SettingInfo& setting : setting_table()) {
    text += fmt::format("  {}={}\n      {}\n", setting.name, setting.format({}), setting.meaning);
  }
  return text;
}

void print_report(const std::string& path, bool as_json) {
  storage::SessionReader session(path);
  fmt::print("{}", as_json ? report_as_json(session) : report_as_text(session));
  std::fflush(stdout);
}

void warn_if_unknown(const std::string& path, const std::string& function) {
  const auto is_named = [&](const storage::FunctionRow& row) {
    return scope_covers(function, row.stats.module, row.stats.name);
  };
  if (function.empty() || std::ranges::any_of(storage::SessionReader(path).functions(), is_named)) return;
  fmt::print(stderr, "jitscope: no function named '{}' has been called so far; the value waits for one\n",
             function);
}

}  // namespace

std::variant<int, RecordRequest, WindowRequest> run_command_line(std::vector<std::string> arguments) {
  if (!arguments.empty() && arguments[0] == "gui") {
    return WindowRequest{{arguments.begin() + 1, arguments.end()}};
  }

  CLI::App app("Times NumPy programs compiled against eager, and tunes which of the two serves.", "jitscope");
  app.set_version_flag("--version", "jitscope " JITSCOPE_VERSION);
  app.footer(
      "Example:\n  jitscope record -o run.jitscope train.py --epochs 3\n  jitscope report run.jitscope");
  app.add_subcommand("gui", "Open the window, on a script or a session");

  RecordRequest request;
  std::vector<std::string> settings;
  std::string function;
  const auto add_scope = [&](CLI::App* command) {
    command->add_option("--function", function, "Let the settings hold for this function only")
        ->type_name("NAME");
  };
  CLI::App* record = app.add_subcommand(
      "record", "Run SCRIPT [ARGS...] or -m MODULE [ARGS...] as python would, and record it");
  record->add_option("-o,--output", request.session, "The session file to write")
      ->type_name("SESSION")
      ->required();
  record->add_flag("--force", request.force, "Overwrite it if it exists");
  record->add_option("--set", settings, "Change a setting")->type_name("KEY=VALUE")->allow_extra_args(false);
  add_scope(record);
  record->add_option("--include", request.includes, "Also record this package, module or folder")
      ->type_name("NAME")
      ->allow_extra_args(false);
  record->footer(settings_help());

  std::string session;
  bool as_json = false;
  CLI::App* report = app.add_subcommand("report", "Print what a session holds");
  report->add_option("SESSION", session, "A finished session, or one still being recorded")->required();
  report->add_flag("--json", as_json, "Print JSON");

  CLI::App* set = app.add_subcommand("set", "Change settings of the program that is recording a session");
  set->add_option("SESSION", session, "The session that it is writing")->required();
  set->add_option("SETTING", settings, "KEY=VALUE")->required();
  add_scope(set);
  set->footer(settings_help());

  try {
    if (!arguments.empty() && arguments[0] == "record") split_off_program(*record, arguments, request);
    std::ranges::reverse(arguments);
    app.parse(arguments);
    if (record->parsed()) {
      if (request.program.empty()) {
        throw UserError("record needs a script, or -m and a module, after its options");
      }
      request.settings = parse_assignments(settings, function);
      return request;
    }
    if (report->parsed()) {
      print_report(session, as_json);
    } else if (set->parsed()) {
      storage::send_commands(session, parse_assignments(settings, function));
      warn_if_unknown(session, function);
    } else {
      throw UserError("name a command: gui, record, report or set. See `jitscope --help`.");
    }
    return 0;
  } catch (const CLI::Success& shown) {
    return app.exit(shown);
  } catch (const CLI::ParseError& error) {
    const std::string command =
        app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ";
    fmt::print(stderr, "jitscope: {}. See `jitscope {}--help`.\n", error.what(), command);
  } catch (const std::exception& error) {
    fmt::print(stderr, "jitscope: {}\n", error.what());
  }
  return error_status;
}

}  // namespace jitscope::cli
