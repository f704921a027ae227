"""Names and text that are the same on each run, and compress about as well as real ones."""

import random
from hashlib import sha256

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aeiou"]


def word(seed, syllables=4):
    return "".join(random.Random(seed).choices(_SYLLABLES, k=syllables))


_VOCABULARY = [word(number, 1 + number % 4) for number in range(400)]
_FREQUENCIES = [1 / rank for rank in range(1, len(_VOCABULARY) + 1)]


def sentence(seed, words):
    return " ".join(random.Random(seed).choices(_VOCABULARY, _FREQUENCIES, k=words)) + "."


def digest(seed, length=64):
    return sha256(str(seed).encode()).hexdigest()[:length]
