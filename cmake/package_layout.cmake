# Run by cpack on the staged files: makes them differ from a plain installation where Debian needs that.

file(GLOB units "${CPACK_TEMPORARY_DIRECTORY}/*/usr/share/gbp/deploy/*.service"
  "${CPACK_TEMPORARY_DIRECTORY}/*/usr/share/gbp/deploy/*.socket")
foreach(unit IN LISTS units)
  string(REGEX REPLACE "/share/gbp/deploy/[^/]+$" /lib/systemd/system folder "${unit}")
  file(COPY "${unit}" DESTINATION "${folder}")
endforeach()

# git-buildpackage has these two names too, so the package's script makes them only if they are free.
set(commands "${CPACK_TEMPORARY_DIRECTORY}/commands/usr")
if(EXISTS "${commands}/bin/gbp")
  file(RENAME "${commands}/bin/gbp" "${commands}/bin/gbpctl")
  file(RENAME "${commands}/share/man/man1/gbp.1" "${commands}/share/man/man1/gbpctl.1")
endif()
