"""Finds the tests in a problem's Python, and runs each with the framework that it was written for.

A *step* is one text of the problem's: a script, or one entry in a list of assertions. Its *suite* is the test
functions and test classes that the steps define. The modules, from the lowest up:

    survey       reads the steps' syntax: what they define, what they call, and what nothing calls
    bytecode     knows the steps that are too simple to need that
    hollow       finds the tests that ignore the results of their own checks
    skips        finds the skips that depend on the answer
    plan         compiles the steps, once for all of a problem's samples
    endings      knows the places of the test's own calls to exit or skip
    blame        tells a skip or an exit that the test asked for from one that the solution raised
    tally        keeps the outcome of each test
    members      tells the test's own functions and classes from the solution's
    script       watches the tests that a step calls by itself
    with_unittest, with_pytest    run the suite, and watch the runners that a step starts
    without_pytest    stands in for pytest, for the simplest tests, in an image that lacks it
    run          joins these
    warm_pytest  is preloaded in the template of the tests that need pytest
"""
