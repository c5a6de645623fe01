#pragma once

#include "devices/backend.hpp"
