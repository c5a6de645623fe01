#pragma once

#include <memory>

#include "devices/device.hpp"

namespace gbp::provider {

// gbpd, if the settings name it, or leave the choice open and it is listening; otherwise null. It
// connects now, while a server still has its privileges and its view of the files.
std::unique_ptr<Device> find_daemon(const Settings& settings);

}  // namespace gbp::provider
