# install_link(PATH TARGET): a symbolic link at PATH, below the prefix.
function(install_link path target)
  set(link ${CMAKE_BINARY_DIR}/links/${path})
  cmake_path(GET link PARENT_PATH built_folder)
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${built_folder})
  file(CREATE_LINK ${target} ${link} SYMBOLIC)
  install(FILES ${link} DESTINATION ${folder})
endfunction()
