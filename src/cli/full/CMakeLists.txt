file(GLOB sources CONFIGURE_DEPENDS *.c)
second_program(tracelight-full SOURCES ${sources} LINKS cli_query web analysis_fleet analysis_pack)
# The table of commands is in a library that is linked after these two.
target_link_options(tracelight-full PRIVATE LINKER:-u,sql_command,-u,export_command)
