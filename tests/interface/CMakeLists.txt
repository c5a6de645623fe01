# The commands, settings, metrics and protocol that later releases must keep.
