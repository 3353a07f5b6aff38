#include "app/cli/command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <memory>

#include <array>
#include "app/cli/compare_command.h"
#include "app/cli/device_report.h"
#include "app/cli/examples.h"
#include "app/cli/report.h"
#include "app/cli/tune_command.h"
#include "engine/devices/registry.h"
#include "engine/replay/replay.h"
#include "storage/export/export.h"
#include "storage/format/size_cap.h"
#include "storage/profile/profile_file.h"
#include "storage/read/recording_reader.h"
#include "storage/record/commands.h"
#include "storage/record/merge.h"
#include "storage/sqlite/descriptor_guard.h"

namespace jitscope::cli {
namespace {

constexpr int regression_status = 1;
constexpr int error_status = 2;
constexpr std::array<std::string_view, 3> commands_on_a_program{"record", "run", "verify"};

/// Moves the program and its arguments out of the command's own, as `python` does: they start at the first
/// word that is no option, or at -m, and nothing after that is ours.
void split_off_program(const CLI::App& command, std::vector<std::string>& arguments,
                       ProgramRequest& request) {
  auto word = arguments.begin() + 1;
  while (word != arguments.end() && word->starts_with('-') && *word != "-m" && *word != "--") {
    const CLI::Option* option = command.get_option_no_throw(*word++);
    if (option != nullptr && option->get_items_expected_min() > 0 && word != arguments.end()) ++word;
  }
  if (word == arguments.end()) return;
  request.is_module = *word == "-m";
  request.program.assign(word->starts_with('-') ? word + 1 : word, arguments.end());
  arguments.erase(word, arguments.end());
}

/// Later releases of CLI11 would fill the lines of a footer, and so break its commands and drop its indents.
void keep_footers_as_written(auto& formatter) {
  if constexpr (requires { formatter.enable_footer_formatting(false); }) {
    formatter.enable_footer_formatting(false);
  }
}

/// The parser never sees the program, so its own usage line would leave that out.
class ProgramHelp final : public CLI::Formatter {
 public:
  ProgramHelp() { keep_footers_as_written(*this); }

  std::string make_usage(const CLI::App* /*command*/, std::string name) const override {
    return fmt::format("Usage: {} [OPTIONS] (SCRIPT | -m MODULE) [ARGS...]\n", name);
  }
};

std::string settings_help() {
  std::string text = "A key may carry a scope of its own, as in step:adj_coef@cpu=0.2.\n\nSettings:\n";
  for (const SettingInfo& setting : setting_table()) {
    text += fmt::format("  {}={}\n      {}\n", setting.name, setting.format({}), setting.meaning);
  }
  return text;
}

void print(const std::string& text) {
  fmt::print("{}", text);
  std::fflush(stdout);
}

/// Each `add_` function declares one command, and what it does once the line is parsed.
class Commands {
 public:
  Commands(CLI::App& app, storage::TextDecoder decode_text) : app_(app), decode_text_(decode_text) {
    app.add_subcommand("gui", "Open the window, on a script or a session");
    add_record();
    add_run();
    add_verify();
    add_report();
    add_replay();
    add_tune();
    add_set();
    add_entry_command(EntryCommand::Action::pin, "Keep an entry of a running program from being evicted");
    add_entry_command(EntryCommand::Action::unpin, "Let it be evicted again");
    add_entry_command(EntryCommand::Action::evict, "Evict an entry of a running program");
    add_compare();
    add_export();
    add_merge();
    add_devices();
    add_example();
    for (CLI::App* command : app.get_subcommands({})) {
      const std::string own = command->get_footer();
      command->footer(examples_for(command->get_name()) + (own.empty() ? "" : "\n" + own));
    }
  }

  ProgramRequest request;
  int status = 0;

 private:
  CLI::App* add_on_a_session(const std::string& name, const std::string& description) {
    CLI::App* command = app_.add_subcommand(name, description);
    command->add_option("SESSION", session_, "A session file")->required();
    return command;
  }

  static void add_output(CLI::App* command, std::string& path, const std::string& kind, bool& force) {
    command->add_option("-o,--output", path, "The file to write")->type_name(kind)->required();
    command->add_flag("--force", force, "Overwrite it if it exists");
  }

  void add_scope(CLI::App* command) {
    command->add_option("--function", function_, "Let the settings hold for this function only")
        ->type_name("NAME");
    command->add_option("--device", device_, "Let the settings hold on this device only")->type_name("NAME");
    command->footer(settings_help());
  }

  void add_settings(CLI::App* command, std::string& profile) {
    command->add_option("--set", settings_, "Change a setting")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    command->add_option("--profile", profile, "Load a tuning profile")->type_name("FILE");
    add_scope(command);
  }

  [[nodiscard]] std::vector<Assignment> assignments() const {
    if (settings_.empty() && !(function_.empty() && device_.empty())) {
      throw UserError("--function and --device narrow the scope of --set, and there is no --set");
    }
    std::vector<Assignment> parsed;
    parsed.reserve(settings_.size());
    for (const std::string& text : settings_) parsed.push_back(Assignment::parse(text, function_, device_));
    return parsed;
  }

  CLI::App* add_on_a_program(const std::string& name, const std::string& description) {
    CLI::App* command = app_.add_subcommand(name, description);
    command->formatter(std::make_shared<ProgramHelp>());
    add_settings(command, request.profile);
    command->add_option("--include", request.includes, "Also look at this package, module or folder")
        ->type_name("NAME")
        ->allow_extra_args(false);
    command->callback([this, name] { take_program(name); });
    return command;
  }

  void take_program(const std::string& command) {
    if (request.program.empty()) {
      throw UserError(command + " needs a script, or -m and a module, after its options");
    }
    request.command = command;
    request.settings = assignments();
  }

  void add_run() { add_on_a_program("run", "Run a script or a module with the engine, and record nothing"); }

  void add_verify() {
    CLI::App* command = add_on_a_program(
        "verify", "Run a program under plain Python and under jitscope in turns, and compare the two");
    command->add_option("--runs", request.runs, "How often to run each")
        ->capture_default_str()
        ->check(CLI::Range(1, 1000).description(""))
        ->type_name("N");
    command->add_flag("--json", request.as_json, "Print JSON");
    command->add_option("--keep", request.kept_in, "Keep what both printed in this folder")
        ->type_name("FOLDER");
    command->add_option("-o,--output", request.session, "Record jitscope's runs, and keep the last")
        ->type_name("SESSION");
    command->add_flag("--force", request.force, "Overwrite the session if it exists");
  }

  void add_record() {
    CLI::App* command = add_on_a_program("record", "Run a script or a module as python would, and record it");
    add_output(command, request.session, "SESSION", request.force);
    command->add_flag("--no-source", request.hides_source,
                      "Leave code, arguments, numbers and strings out of the session");
    command
        ->add_option("--max-size", request.size_cap,
                     "Fold the oldest calls into the totals to stay under this, such as 100MB")
        ->type_name("BYTES");
    const CLI::Option* devices =
        command
            ->add_option("--devices",
                         "Sample each function on each of these, as in cpu,cuda, and serve from the fastest")
            ->type_name("NAMES");
    command->callback([this, devices] {
      take_program("record");
      storage::parse_size_cap(request.size_cap);
      if (devices->empty()) return;
      const Assignment sampled = Assignment::checked("device", devices->results()[0]);
      if (std::ranges::any_of(request.settings,
                              [&](const Assignment& each) { return each.has_place_of(sampled); })) {
        throw UserError("--devices and --set device both say where every function runs; leave one out");
      }
      request.settings.push_back(sampled);
    });
  }

  void add_report() {
    CLI::App* command = add_on_a_session("report", "Print what a session holds, and where it lost time");
    command->add_flag("--json", as_json_, "Print JSON");
    command->add_flag("--entries", with_entries_, "List each function's cache entries");
    command->callback([this] {
      storage::SessionReader session(session_);
      print(as_json_ ? report_as_json(session, with_entries_) : report_as_text(session, with_entries_));
    });
  }

  void add_replay() {
    CLI::App* command =
        add_on_a_session("replay", "Predict what the recorded run would have done under other settings");
    add_settings(command, profile_);
    command->add_flag("--json", as_json_, "Print JSON");
    command->callback([this] {
      replay::Variation variation{.settings = assignments()};
      if (!profile_.empty()) variation.profile = storage::read_profile(profile_, decode_text_);
      storage::SessionReader session(session_);
      for (const Assignment& each : variation.settings) {
        if (session.has_function(each.function)) continue;
        throw UserError(fmt::format("{} has no function named '{}'; `jitscope report` lists them", session_,
                                    each.function));
      }
      const replay::Recording recorded = storage::read_recording(session);
      const replay::Outcome outcome = replay::replay(recorded, variation);
      print(as_json_ ? replay_as_json(session, outcome) : replay_as_text(session, recorded, outcome));
    });
  }

  void add_tune() {
    CLI::App* command =
        add_on_a_session("tune", "Search for the best settings by replay, and write them as a profile");
    add_output(command, tuning_.profile, "PROFILE", tuning_.force);
    const CLI::Option* budget =
        command->add_option("--memory-budget", "The most that all entries may hold, such as 64MB")
            ->type_name("BYTES");
    command->add_flag("--rerun", tuning_.reruns,
                      "Also run the program, to choose threads and to measure what math=fast would do");
    command->add_flag("--json", tuning_.as_json, "Print JSON");
    command->callback([this, budget] {
      tuning_.session = session_;
      try {
        const int64_t bytes = budget->empty() ? 0 : parse_bytes(budget->results()[0]);
        if (bytes > 0) tuning_.memory_budget = bytes;
      } catch (const UserError& valid) {
        throw UserError(
            fmt::format("--memory-budget must be {}, not '{}'", valid.what(), budget->results()[0]));
      }
      if (tuning_.reruns && tuning_.profile == "-") {
        throw UserError("--rerun needs the profile in a file, not -o -");
      }
      const std::string summary = run_tune(tuning_);
      if (tuning_.reruns) {
        request = {.command = "tune",
                   .session = session_,
                   .profile = tuning_.profile,
                   .as_json = tuning_.as_json,
                   .summary = summary};
      } else if (tuning_.profile != "-") {
        print(summary);
      }
    });
  }

  void add_set() {
    CLI::App* command = add_on_a_session("set", "Change settings of the program that is recording a session");
    command->add_option("SETTING", settings_, "KEY=VALUE")->required();
    add_scope(command);
    command->callback([this] {
      storage::send_commands(session_, assignments());
      storage::SessionReader session(session_);
      for (const Assignment& each : assignments()) {
        if (session.has_function(each.function)) continue;
        fmt::print(stderr,
                   "jitscope: no function named '{}' has been called so far; the value waits for one\n",
                   each.function);
      }
    });
  }

  void add_entry_command(EntryCommand::Action action, const std::string& description) {
    CLI::App* command = add_on_a_session(std::string(name_of(action)), description);
    command->add_option("ENTRY", entry_, "Its number, as `jitscope report --entries` lists it")->required();
    command->add_option("--process", process_, "The child process that holds it")->type_name("PID");
    command->callback([this, action] {
      storage::send_command(session_,
                            {action, storage::SessionReader(session_).entry_numbered(entry_, process_)});
    });
  }

  void add_compare() {
    CLI::App* command = app_.add_subcommand("compare", "Set two sessions side by side");
    command->add_option("A", comparing_.before, "The session to compare against")->required();
    command->add_option("B", comparing_.after, "The newer one")->required();
    command->add_option("--fail-over", comparing_.fail_over, "Exit with 1 if B took this much longer")
        ->type_name("PERCENT");
    command->add_option("--function", comparing_.function, "Compare this function only")->type_name("NAME");
    command->add_flag("--json", comparing_.as_json, "Print JSON");
    command->callback([this] {
      const Comparison comparison = run_compare(comparing_);
      print(comparison.text);
      if (comparison.failure.empty()) return;
      fmt::print(stderr, "jitscope: {}\n", comparison.failure);
      status = regression_status;
    });
  }

  void add_export() {
    CLI::App* command = add_on_a_session(
        "export", "Write a table as CSV, the calls for Perfetto, or the samples for speedscope");
    command->add_option("--format", format_, "What to write")
        ->required()
        ->check(CLI::IsMember({"csv", "perfetto", "speedscope"}));
    const CLI::Option* table = command->add_option("--table", table_, "Which table, for csv")
                                   ->capture_default_str()
                                   ->check(CLI::IsMember(storage::csv_tables()));
    add_output(command, output_, "FILE", force_);
    command->callback([this, table] {
      if (format_ != "csv" && !table->empty()) throw UserError("--table goes with --format csv only");
      storage::SessionReader session(session_);
      storage::OutputFile file(output_, force_);
      if (format_ == "csv") {
        storage::export_csv(session, table_, file);
      } else if (format_ == "speedscope") {
        storage::export_speedscope(session, file);
      } else {
        storage::export_trace(session, file);
      }
      file.commit();
    });
  }

  void add_merge() {
    CLI::App* command =
        app_.add_subcommand("merge", "Join sessions, such as those of a cluster's workers, into one");
    add_output(command, output_, "SESSION", force_);
    command->add_option("PART", parts_, "The sessions to join")->required();
    command->callback([this] {
      const storage::SessionInfo merged = storage::merge_sessions(parts_, output_, force_);
      if (merged.complete) return;
      fmt::print(stderr,
                 "jitscope: a part was cut short or is still being recorded, so {} is marked incomplete\n",
                 output_);
    });
  }

  void add_devices() {
    CLI::App* command =
        app_.add_subcommand("devices", "List the devices of this machine, or why each is missing");
    command->add_flag("--json", as_json_, "Print JSON");
    command->callback([this] {
      const std::vector<DeviceInfo> devices = list_devices();
      print(as_json_ ? printed(devices_as_json(devices)) : devices_as_text(devices));
    });
  }

  void add_example() {
    CLI::App* command =
        app_.add_subcommand("example", "Copy a bundled script into this folder, or list them");
    command->add_option("NAME", request.program, "The script to copy")->expected(0, 1);
    command->callback([this] { request.command = "example"; });
  }

  CLI::App& app_;
  storage::TextDecoder decode_text_;
  std::string session_;
  std::vector<std::string> settings_;
  std::string function_;
  std::string device_;
  std::string profile_;
  std::string format_;
  std::string table_ = "functions";
  std::string output_;
  std::vector<std::string> parts_;
  EntryId entry_ = 0;
  int64_t process_ = 0;
  bool as_json_ = false;
  bool with_entries_ = false;
  bool force_ = false;
  TuneRequest tuning_;
  CompareRequest comparing_;
};

}  // namespace

std::variant<int, ProgramRequest, WindowRequest> run_command_line(std::vector<std::string> arguments,
                                                                  storage::TextDecoder decode_text) {
  if (!arguments.empty() && arguments[0] == "gui") {
    return WindowRequest{{arguments.begin() + 1, arguments.end()}};
  }

  CLI::App app("Times NumPy programs compiled against eager, and tunes which of the two serves.", "jitscope");
  keep_footers_as_written(*app.get_formatter());
  app.set_version_flag("--version", "jitscope " JITSCOPE_VERSION);
  app.require_subcommand(0, 1);
  Commands commands(app, decode_text);
  app.footer(examples_for("") + "\n`jitscope COMMAND --help` has more.");

  try {
    if (!arguments.empty() && std::ranges::count(commands_on_a_program, arguments[0]) > 0) {
      split_off_program(*app.get_subcommand(arguments[0]), arguments, commands.request);
    }
    std::ranges::reverse(arguments);
    app.parse(arguments);
    if (app.get_subcommands().empty()) {
      throw UserError("name a command, such as record or report. See `jitscope --help`.");
    }
    if (commands.request.command.empty()) return commands.status;
    if (commands.request.command == "record") storage::DescriptorGuard::make_room();
    return commands.request;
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
