BEGIN { x = 1; x = "a"; }
/* error: 1:18: a value of type string cannot be assigned to one of type int */
