BEGIN { printf("%s", pid); }
/* error: 1:22: %s cannot print a value of type int */
