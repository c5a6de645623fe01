#include "support/host_kernels.hpp"

GBP_ALL_KERNELS();
