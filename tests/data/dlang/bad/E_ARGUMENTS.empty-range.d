BEGIN { @ = lquantize(1, 5, 5); }
/* error: 1:13: lquantize() needs a lower and a higher bound */
