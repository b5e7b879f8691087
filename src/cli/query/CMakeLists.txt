add_library(cli_query STATIC export.c sql.c sql_prompt.c)
target_link_libraries(cli_query PUBLIC cli analysis_parquet analysis_export PkgConfig::LIBEDIT)
second_program(tracelight-query SOURCES main.c LINKS cli_query)
