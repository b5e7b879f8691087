internal_library(why SOURCES
  choose.c
  fact_blocks.c
  facts.c
  gather.c
  scene.c
  stints.c
  why.c
  USES base ctf_reader model timeline m
)
