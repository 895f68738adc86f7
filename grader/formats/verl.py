"""The imports that verl puts before an answer and its `assert_case` when the tests name a function."""

# The order decides which module's name wins.
# ruff: noqa: E401, F401, F403, I001
# mypy: ignore-errors
from string import *
from re import *
from datetime import *
from collections import *
from heapq import *
from bisect import *
from copy import *
from math import *
from random import *
from statistics import *
from itertools import *
from functools import *
from operator import *
from io import *
from sys import *
from json import *
from typing import *
import bisect, collections, copy, datetime, functools, heapq, io, itertools
import json, math, operator, random, re, statistics, string, sys, traceback

del abs, compile, open, pow  # verl brings the builtins of these names back
