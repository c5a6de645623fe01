#pragma once

#include "registry/host_kernels.hpp"
