BEGIN { a[1] = 1; a[1, 2] = 1; }
/* error: 1:19: a has 2 keys here, but 1 elsewhere */
