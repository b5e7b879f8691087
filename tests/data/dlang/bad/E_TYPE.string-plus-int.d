BEGIN { x = "a" + 1; }
/* error: 1:17: the operator + cannot combine string and int */
