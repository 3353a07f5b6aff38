#include "app/desktop/device_probe.h"

#include <QDeadlineTimer>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>

#include "app/desktop/interpreters.h"
#include "app/desktop/own_variables.h"
#include "engine/core/cancellation.h"
#include "engine/core/errors.h"

namespace jitscope::desktop {
namespace {

constexpr int probePatienceMs = 120'000;
constexpr int probePollMs = 50;

DeviceInfo deviceFrom(const QJsonObject& json) {
  DeviceInfo info{.device = Device::named(json["name"].toString().toStdString()),
                  .reason = json["reason"].toString().toStdString(),
                  .model = json["model"].toString().toStdString(),
                  .memory_bytes = json["memory_bytes"].toInteger()};
  const QJsonObject libraries = json["libraries"].toObject();
  for (const QString& name : libraries.keys()) {
    info.libraries.emplace_back(name.toStdString(), libraries[name].toString().toStdString());
  }
  return info;
}

}  // namespace

std::vector<DeviceInfo> probeDevices(const std::stop_token& stop) {
  QProcess worker;
  worker.setStandardInputFile(QProcess::nullDevice());
  worker.setProcessEnvironment(environmentForPrograms());
  worker.start(ownPython(), workerArguments({"devices", "--json"}));
  const QDeadlineTimer deadline(probePatienceMs);
  while (worker.state() != QProcess::NotRunning && !worker.waitForFinished(probePollMs)) {
    if (stop.stop_requested() || deadline.hasExpired()) worker.kill();
  }
  check_for_stop(stop);
  // A vendor's library may have printed something first.
  const QByteArray output = worker.readAllStandardOutput();
  const QJsonArray listed = QJsonDocument::fromJson(output.mid(output.indexOf("[\n"))).array();
  if (listed.isEmpty()) {
    throw UserError("The devices could not be listed: " + worker.errorString().toStdString() +
                    ". `jitscope devices` may say more.");
  }
  std::vector<DeviceInfo> devices;
  devices.reserve(listed.size());
  for (const auto& each : listed) devices.push_back(deviceFrom(each.toObject()));
  return devices;
}

}  // namespace jitscope::desktop
