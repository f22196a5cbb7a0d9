"""Recognizers of calligraphy, with the lexicon and the language model that they share."""
