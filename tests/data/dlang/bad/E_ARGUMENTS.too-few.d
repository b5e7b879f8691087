BEGIN { trace(strjoin("a")); }
/* error: 1:15: strjoin takes 2 arguments, not 1 */
