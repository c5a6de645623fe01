# Run by cpack on a build that GBP_LOCAL_CARDS has limited.
message(WARNING "These packages serve only the NVIDIA cards of this machine, if it has any. For every "
  "card, first run `cmake --preset demo && cmake --build --preset demo`.")
