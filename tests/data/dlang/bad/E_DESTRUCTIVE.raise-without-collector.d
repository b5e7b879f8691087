BEGIN { raise(29); }
/* error: 1:9: raise() is destructive */
