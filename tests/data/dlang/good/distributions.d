/* load: files */
syscall::write:entry /fds[arg0].fi_name == "null"/
{
	@powers["bytes"] = quantize(arg2);
	@steps = lquantize(arg2, 2, 8, 3);
}

BEGIN { @weighted = quantize(-3, 4); }
/* stdout:
  bytes
           value  ------------- Distribution ------------- count
               0 |                                         0
               1 |@@@@                                     1
               2 |@@@@@@@@                                 2
               4 |@@@@@@@@@@@@@@@@                         4
               8 |@@@@@@@@@@@@                             3
              16 |                                         0


           value  ------------- Distribution ------------- count
             < 2 |@@@@                                     1
               2 |@@@@@@@@@@@@                             3
               5 |@@@@@@@@@@@@                             3
            >= 8 |@@@@@@@@@@@@                             3


           value  ------------- Distribution ------------- count
              -4 |                                         0
              -2 |@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@ 4
              -1 |                                         0
*/
