/*
 * How an allocator tells the guest kernel which of its pages are free, at no cost while memory is plentiful.
 *
 * It maps private anonymous memory in aligned spans, and calls madvise on them with FREE_MAP_ADVICE. Each
 * span then starts with its free map: a bit for each of its pages, lowest bit first. While a page's bit is
 * set, the kernel may replace the page with zeros at any moment. The kernel never changes a map.
 *
 * Images hold their own allocator, so this never changes. Linux refuses the advice, and nothing is lost by
 * that.
 */
#ifndef MAYFLY_ABI_FREE_MAP_H
#define MAYFLY_ABI_FREE_MAP_H

#define FREE_MAP_ADVICE 0x4d46
#define FREE_MAP_SPAN 0x2000000UL
#define FREE_MAP_WORDS (FREE_MAP_SPAN / 4096 / 64)

#endif
