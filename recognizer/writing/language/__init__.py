"""A character language model: which character is likely to be written next."""

from recognizer.writing.language.model import LanguageModel, State
from recognizer.writing.language.training import Recipe, Report, train, train_file

__all__ = ["LanguageModel", "Recipe", "Report", "State", "train", "train_file"]
