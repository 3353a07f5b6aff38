#pragma once

#include <functional>

#include "engine/devices/interface/device_info.h"
#include "views/widgets/view.h"

namespace jitscope::views {

class Table;

/// This machine's devices, those of the machine that recorded the session, and what each function did on
/// them.
class DevicesPage : public View {
  Q_OBJECT

 public:
  /// Lists this machine's. It is called on another thread, and not before the page is first seen.
  using Probe = std::function<std::vector<DeviceInfo>(const std::stop_token&)>;

  DevicesPage(Workspace& workspace, Probe probe);

 protected:
  void refresh(const Scene& scene) override;
  [[nodiscard]] bool needsSession() const override { return false; }

 private:
  void lookForDevices();

  Probe probe_;
  Table* here_;
  Table* recorded_;
  Table* uses_;
  bool hasLooked_ = false;
  Job looking_{tr("Looking for devices")};
};

}  // namespace jitscope::views
