"""What LeetCode gives a solution, and the functions that tests taken from LeetCodeDataset call."""

# ruff: noqa: E401, F401, F403, F405, I001
from bisect import *
from collections import *
from copy import deepcopy
from functools import *
from heapq import *
from itertools import *
from math import *
from operator import *
from random import randrange, shuffle
from string import *
from typing import *
from collections import Counter, OrderedDict
import bisect  # type: ignore[assignment]
import collections, copy, datetime, functools, heapq, io, itertools
import math, operator, os, random, re, string, sys

del abs, pow  # those of math and operator would hide the builtins


class ListNode:
    def __init__(self, val: Any = 0, next: "ListNode | None" = None) -> None:
        self.val, self.next = val, next


class TreeNode:
    def __init__(self, val: Any = 0, left: "TreeNode | None" = None, right: "TreeNode | None" = None) -> None:
        self.val, self.left, self.right = val, left, right


def list_node(values: "list[Any]") -> "ListNode | None":
    head = None
    for value in reversed(values):
        head = ListNode(value, head)
    return head


def tree_node(values: "list[Any]") -> "TreeNode | None":
    """The values go level by level, and None stands for a child that is missing."""
    nodes = [None if value is None else TreeNode(value) for value in values]
    children = iter(nodes[1:])
    for node in nodes:
        if node is not None:
            node.left, node.right = next(children, None), next(children, None)
    return nodes[0] if nodes else None


def is_same_list(first: Any, second: Any) -> bool:
    while first is not None and second is not None and first.val == second.val:
        first, second = first.next, second.next
    return first is None and second is None


def is_same_tree(first: Any, second: Any) -> bool:
    if first is None or second is None:
        return first is second
    same_root = bool(first.val == second.val)
    return same_root and is_same_tree(first.left, second.left) and is_same_tree(first.right, second.right)
