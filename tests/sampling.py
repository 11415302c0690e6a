"""The quick run, `-m "not real"`, tries fewer random cases than the whole suite."""

from hypothesis import settings

QUICK_PERCENT = 40


def is_quick(config):
    return config.option.markexpr == "not real"


def examples(number):
    """This many in the whole suite, where the profile asks for 100, and the same share of them in the quick run."""
    return number * settings().max_examples // 100
