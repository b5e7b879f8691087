BEGIN { @[1] = count(); printa("%d %d", @); }
/* error: 1:32: the format has more conversions than @ has keys */
