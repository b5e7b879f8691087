BEGIN { system("date"); }
/* error: 1:9: system() is destructive: allow it with -w */
