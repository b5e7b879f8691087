# Debian wants manual pages compressed, and with no date.
file(GLOB_RECURSE pages ${CPACK_TEMPORARY_DIRECTORY}/program/usr/share/man/*)
if(pages)
  execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
endif()
