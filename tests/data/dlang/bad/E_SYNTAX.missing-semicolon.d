BEGIN { x = 1 y = 2; }
/* error: 1:15: syntax error: expected ';' before 'y' */
