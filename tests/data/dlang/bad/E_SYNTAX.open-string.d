BEGIN { trace("é); }
/* error: 1:15: this " is not closed on its line */
