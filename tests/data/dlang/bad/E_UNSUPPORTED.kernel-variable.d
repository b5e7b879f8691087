BEGIN { trace(`freemem); }
/* error: 1:15: kernel variables (`name) are not supported */
