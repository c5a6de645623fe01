// The release that these headers belong to. The build takes its version from here.
#pragma once

// NOLINTBEGIN(cppcoreguidelines-macro-to-enum,modernize-macro-to-enum): they are for `#if`
#define GBP_VERSION_MAJOR 0
#define GBP_VERSION_MINOR 2
#define GBP_VERSION_PATCH 0
// NOLINTEND(cppcoreguidelines-macro-to-enum,modernize-macro-to-enum)

// One number that grows with each release: 1.2.3 is 10203.
#define GBP_VERSION_NUMBER (GBP_VERSION_MAJOR * 10000 + GBP_VERSION_MINOR * 100 + GBP_VERSION_PATCH)

#define GBP_QUOTE_VERSION(major, minor, patch) #major "." #minor "." #patch
#define GBP_SPELL_VERSION(major, minor, patch) GBP_QUOTE_VERSION(major, minor, patch)
// A string literal, such as "1.2.3".
#define GBP_VERSION GBP_SPELL_VERSION(GBP_VERSION_MAJOR, GBP_VERSION_MINOR, GBP_VERSION_PATCH)
