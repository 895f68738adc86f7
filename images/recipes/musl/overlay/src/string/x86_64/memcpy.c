/* Takes the place of musl's own memcpy: see memmove.c. */
