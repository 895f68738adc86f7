/* Takes the place of musl's own strcmp: see strncmp.c. */
