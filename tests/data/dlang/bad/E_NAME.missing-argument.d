BEGIN { trace($1); }
/* error: 1:15: macro argument $1 is not defined */
