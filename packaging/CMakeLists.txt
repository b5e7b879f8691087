# Manual pages and completion come from the program's own tables, so it has to run here.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  find_package(Python3 3.10 REQUIRED)
  # The second program has every table, and an emulator could not follow the first to it.
  set(program $<IF:$<TARGET_EXISTS:tracelight-full>,tracelight-full,tracelight>)
  set(manual ${CMAKE_CURRENT_BINARY_DIR}/manual)
  file(GLOB manual_sources CONFIGURE_DEPENDS manual/*.*)
  add_custom_command(OUTPUT ${manual}/_tracelight
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/manual/generate.py ${manual}
            ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${program}>
    DEPENDS ${program} ${manual_sources}
    COMMENT "Writing manual pages and completion"
  )
  add_custom_target(manual_pages ALL DEPENDS ${manual}/_tracelight)

  set(TRACELIGHT_ZSH_DIR ${CMAKE_INSTALL_DATADIR}/zsh/site-functions CACHE STRING
      "zsh's completions, below the prefix")
  install(DIRECTORY ${manual}/man1 TYPE MAN)
  install(FILES ${manual}/tracelight DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES ${manual}/_tracelight DESTINATION ${TRACELIGHT_ZSH_DIR})
endif()

install(FILES ../README.md ../CHANGELOG.md TYPE DOC)
install(DIRECTORY ../docs ../examples TYPE DOC)

include(debian.cmake)
