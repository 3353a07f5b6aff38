#include "views/pages/devices_page.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QPushButton>
#include <QSplitter>

#include "engine/core/hash.h"
#include "views/models/presentation.h"
#include "views/widgets/labels.h"
#include "views/widgets/table.h"

namespace jitscope::views {
namespace {

struct DeviceSheets {
  std::vector<Row> devices;
  std::vector<Row> uses;
};

std::vector<Row> deviceRows(const std::vector<DeviceInfo>& devices) {
  std::vector<Row> rows;
  rows.reserve(devices.size());
  for (const DeviceInfo& info : devices) {
    QStringList libraries;
    for (const auto& [name, version] : info.libraries) libraries << textOf(name) + " " + textOf(version);
    const bool isThere = info.is_available();
    rows.push_back({info.device.code(),
                    {textCell(info.device.name()),
                     Cell{isThere ? DevicesPage::tr("available") : DevicesPage::tr("missing")},
                     textCell(info.model), isThere ? bytesCell(info.memory_bytes) : Cell{},
                     isThere ? Cell{libraries.join(", ")} : textCell(info.reason)}});
  }
  return rows;
}

Row useRow(const storage::FunctionHistory& function, const storage::DeviceUse& use) {
  const auto time = [&](int64_t DeviceCounts::* part) {
    return durationCell(use.counts ? std::optional<double>(*use.counts.*part) : std::nullopt);
  };
  const Cell unknown = durationCell(std::nullopt);
  const auto count = [&](int64_t DeviceCounts::* part) {
    return use.counts ? countCell(*use.counts.*part) : unknown;
  };
  return {
      static_cast<qint64>(hash_of(use.function, use.device.code(), name_of(use.side)) >> 1),
      {textCell(function.stats.name), textCell(use.device.name()),
       textCell(name_of(use.side), meaningOf(use.side)), countCell(use.calls), durationCell(use.median_ns),
       durationCell(use.total_ns), time(&DeviceCounts::transfer_ns), time(&DeviceCounts::launch_ns),
       time(&DeviceCounts::kernel_ns), use.counts ? bytesCell(use.counts->transfer_bytes) : unknown,
       count(&DeviceCounts::launches), count(&DeviceCounts::host_fallbacks)},
      {.function = function.id, .file = function.stats.file, .line = function.stats.line}};
}

DeviceSheets deviceSheets(const Scene& scene) {
  if (!scene.recorded) return {};
  storage::SessionReader session(nativePath(scene.path));
  session.expect_recording(scene.recorded->info);
  DeviceSheets sheets{deviceRows(storage::read_devices(session.database()))};
  for (const storage::FunctionHistory& function : scene.recorded->functions) {
    for (const storage::DeviceUse& use : function.uses) sheets.uses.push_back(useRow(function, use));
  }
  return sheets;
}

std::vector<Column> deviceColumns() {
  return {{DevicesPage::tr("Device"), {}, false},
          {DevicesPage::tr("State"), {}, false},
          {DevicesPage::tr("Model"), {}, false},
          {DevicesPage::tr("Memory")},
          {DevicesPage::tr("Libraries, or why it is missing"), {}, false}};
}

std::vector<Column> useColumns() {
  return {{DevicesPage::tr("Function"), {}, false, true},
          {DevicesPage::tr("Device"), {}, false},
          {DevicesPage::tr("Side"), {}, false},
          {DevicesPage::tr("Calls")},
          {DevicesPage::tr("Median"), DevicesPage::tr("Of one call with its transfers, whatever its size")},
          {DevicesPage::tr("Total"), DevicesPage::tr("Of all its calls, without compiling")},
          {DevicesPage::tr("Transfer"), DevicesPage::tr("Copying to and from the device, in all")},
          {DevicesPage::tr("Launch"), DevicesPage::tr("Queueing kernels on the host, in all")},
          {DevicesPage::tr("Kernel"),
           DevicesPage::tr("Between the device's own events, in all. It may overlap launching.")},
          {DevicesPage::tr("Copied"), DevicesPage::tr("In both directions")},
          {DevicesPage::tr("Launches"), DevicesPage::tr("Kernels and library calls")},
          {DevicesPage::tr("On host"), DevicesPage::tr("Ops, graphs and calls that fell back to the CPU")}};
}

}  // namespace

DevicesPage::DevicesPage(Workspace& workspace, Probe probe)
    : View(workspace, tr("Devices")),
      probe_(std::move(probe)),
      here_(new Table(workspace, "local_devices", tr("This machine's devices"), deviceColumns(), 4)),
      recorded_(new Table(workspace, "session_devices", tr("The session's devices"), deviceColumns(), 4)),
      uses_(new Table(workspace, "device_uses", tr("Functions by device"), useColumns(), 0)) {
  QPushButton* again =
      namedButton(tr("Look again"), "look_again", tr("After installing a driver or a library"));
  connect(again, &QPushButton::clicked, this, &DevicesPage::lookForDevices);
  connect(&looking_, &Job::failed, here_, &Table::setEmptyText);
  connect(uses_, &Table::picked, this,
          [&workspace](const Target& target) { workspace.select(target.function); });
  // A reason ends with its mend, so it must not be cut short.
  for (Table* table : {here_, recorded_}) {
    table->setWordWrap(true);
    connect(&table->rows(), &RowsModel::rearranged, table, &Table::resizeRowsToContents,
            Qt::QueuedConnection);
    connect(table->horizontalHeader(), &QHeaderView::sectionResized, table, &Table::resizeRowsToContents,
            Qt::QueuedConnection);
  }
  recorded_->setEmptyText(tr("No session is open."));
  uses_->setEmptyText(
      tr("No function has been recorded.\nTo compare two devices, run with device set to cpu,cuda."));
  const auto titled = [](const QString& title, Table* table, QWidget* beside = nullptr) {
    QList<QWidget*> heading{headingLabel(title), nullptr};
    if (beside != nullptr) heading << beside;
    return beneath(rowOf(heading), table);
  };
  setBody(splitOf(
      Qt::Vertical, "devices_split",
      {{titled(tr("On this machine"), here_, again), 4},
       {titled(tr("Where the session was recorded, as far as its program used or asked for them"), recorded_),
        3},
       {titled(tr("Measured over the whole run"), uses_), 5}}));
  setFocusProxy(here_);
}

void DevicesPage::lookForDevices() {
  hasLooked_ = true;
  here_->rows().setRows({});
  here_->setEmptyText(tr("Looking…"));
  looking_.submit(
      Job::Pace::replace, [probe = probe_](Job::Context& context) { return deviceRows(probe(context.stop)); },
      [this](std::vector<Row> rows) { here_->rows().setRows(std::move(rows)); });
}

void DevicesPage::refresh(const Scene& /*scene*/) {
  if (!hasLooked_) lookForDevices();
  compute([](const Scene& at, const std::stop_token& /*stop*/) { return deviceSheets(at); },
          [this](const Scene& /*at*/, DeviceSheets sheets) {
            recorded_->rows().setRows(std::move(sheets.devices));
            uses_->rows().setRows(std::move(sheets.uses));
          });
}

}  // namespace jitscope::views
