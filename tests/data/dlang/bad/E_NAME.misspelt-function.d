BEGIN { prinft("x"); }
/* error: 1:9: there is no function prinft(); near names: printa, printf */
