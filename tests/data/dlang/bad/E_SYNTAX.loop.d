BEGIN { while (1) x++; }
/* error: 1:9: D has no 'while' statement */
