BEGIN /pid == 1 { }
/* error: 1:17: syntax error: expected the '/' that ends the predicate before '{' */
