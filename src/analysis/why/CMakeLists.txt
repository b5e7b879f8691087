internal_library(why SOURCES
  choose.c
  fact_blocks.c
  facts.c
  gather.c
  parts.c
  scene.c
  slowest.c
  stints.c
  wakers.c
  why.c
  USES base ctf_reader model timeline m
)
