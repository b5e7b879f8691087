BEGIN { @a = count(); @a = sum(1); }
/* error: 1:23: @a is assigned sum() here, but count() elsewhere */
