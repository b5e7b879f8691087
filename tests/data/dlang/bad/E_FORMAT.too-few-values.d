BEGIN { printf("%d %d", 1); }
/* error: 1:9: the format needs more than the 1 value given */
