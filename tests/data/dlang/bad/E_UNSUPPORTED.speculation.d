BEGIN { s = speculation(); }
/* error: 1:13: speculation() is not supported */
