"""Copying pages ahead of a job changes nothing that the job, or the next one, can read."""

import struct

from monitor.driver import BASE_SIZE, END, PAGE, SCRATCH, TABLES

PAGES, LIST_PAGES = 17, 18


def listing(pages, count=None):
    return struct.pack("<256I", count or len(pages), *pages, *[0] * (255 - len(pages)))


def test_the_pages_that_a_job_wrote_are_listed(vm):
    vm.begin().send(LIST_PAGES)
    vm.set_word(SCRATCH + 3 * PAGE, 1)
    vm.word(SCRATCH + 5 * PAGE)
    vm.send(END)
    count, *pages = struct.unpack("<256I", vm.expect(PAGES))
    assert SCRATCH // PAGE + 3 in pages[:count]
    assert SCRATCH // PAGE + 5 not in pages[:count]


def test_a_page_that_was_copied_ahead_is_reset_like_any_other(start):
    before = start().begin().hash(SCRATCH, 8 * PAGE)
    pages = [*range(SCRATCH // PAGE, SCRATCH // PAGE + 8), *(table // PAGE for table in TABLES)]
    vm = start().begin()
    vm.send(PAGES, listing([*pages, BASE_SIZE // PAGE, 2**32 - 1], count=2**32 - 1))
    for value in (1, 2, 3):
        assert vm.hash(SCRATCH, 8 * PAGE) == before
        vm.fill(SCRATCH, 8 * PAGE, value)
        assert vm.hash(SCRATCH, 8 * PAGE) != before
        vm.finish()
        vm.begin()
