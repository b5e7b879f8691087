BEGIN { pid = 1; }
/* error: 1:9: pid is a built-in variable, and cannot be changed */
