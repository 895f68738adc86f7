/*
 * Short cuts for the ints that programs mostly use, which CPython otherwise sends through the code for any
 * type and any size. A short int has one digit of 30 bits at most, and a word int has two. Subclasses of int
 * are neither.
 */
#ifndef Py_INTERNAL_SHORT_INTS_H
#define Py_INTERNAL_SHORT_INTS_H

#include "opcode.h"
#include "pycore_long.h"

#include <stdbool.h>

static inline bool are_short_ints(PyObject *left, PyObject *right)
{
    return PyLong_CheckExact(left) && PyLong_CheckExact(right) &&
           _PyLong_BothAreCompact((PyLongObject *)left, (PyLongObject *)right);
}

static inline bool short_ints_compare(PyObject *left, PyObject *right, int comparison)
{
    /* For each comparison, bit 0 is its result if left is less, bit 1 if equal, and bit 2 if greater. */
    static const unsigned char results[] = {
        [Py_LT] = 1, [Py_LE] = 3, [Py_EQ] = 2, [Py_NE] = 5, [Py_GT] = 4, [Py_GE] = 6};
    Py_ssize_t ours = _PyLong_CompactValue((PyLongObject *)left);
    Py_ssize_t theirs = _PyLong_CompactValue((PyLongObject *)right);
    return results[comparison] >> ((ours >= theirs) + (ours > theirs)) & 1;
}

static inline bool is_word_int(PyObject *object)
{
    return PyLong_CheckExact(object) && _PyLong_DigitCount((PyLongObject *)object) <= 2;
}

static inline long word_int_value(PyObject *object)
{
    const PyLongObject *integer = (PyLongObject *)object;
    if (_PyLong_IsCompact(integer))
        return _PyLong_CompactValue(integer);
    const digit *digits = integer->long_value.ob_digit;
    return _PyLong_NonCompactSign(integer) * (digits[0] | (long)digits[1] << PyLong_SHIFT);
}

static inline PyObject *word_int_text(PyObject *object)
{
    long value = word_int_value(object);
    unsigned long rest = labs(value);
    Py_ssize_t length = 1 + (value < 0);
    for (unsigned long power = 10; power <= rest; power *= 10)
        length++;
    PyObject *text = PyUnicode_New(length, '9');
    if (!text)
        return NULL;
    Py_UCS1 *start = PyUnicode_1BYTE_DATA(text), *at = start + length;
    *start = '-'; /* unless a digit takes its place */
    do
        *--at = '0' + rest % 10;
    while (rest /= 10);
    return text;
}

/* Does the operators that the interpreter has no special instruction for. False if it cannot. */
static inline bool word_ints_operate(int operator, PyObject * left, PyObject *right, long *result)
{
    if (!is_word_int(left) || !is_word_int(right))
        return false;
    long ours = word_int_value(left), theirs = word_int_value(right);
    switch (operator) {
    case NB_REMAINDER:
    case NB_INPLACE_REMAINDER:
        if (ours < 0 || theirs <= 0)
            return false;
        *result = (ours | theirs) >> 32 ? ours % theirs : (uint32_t)ours % (uint32_t)theirs;
        return true;
    case NB_FLOOR_DIVIDE:
    case NB_INPLACE_FLOOR_DIVIDE:
        if (ours < 0 || theirs <= 0)
            return false;
        *result = (ours | theirs) >> 32 ? ours / theirs : (uint32_t)ours / (uint32_t)theirs;
        return true;
    case NB_AND:
    case NB_INPLACE_AND:
        *result = ours & theirs;
        return true;
    case NB_OR:
    case NB_INPLACE_OR:
        *result = ours | theirs;
        return true;
    case NB_XOR:
    case NB_INPLACE_XOR:
        *result = ours ^ theirs;
        return true;
    case NB_RSHIFT:
    case NB_INPLACE_RSHIFT:
        if (theirs < 0 || theirs > 63)
            return false;
        *result = ours >> theirs;
        return true;
    default:
        return false;
    }
}

#endif
