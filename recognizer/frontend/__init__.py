"""The front end that signs and handwriting share."""

from recognizer.frontend.cleaned import Cleaned, join
from recognizer.frontend.front_end import FrontEnd, Stream

__all__ = ["Cleaned", "FrontEnd", "Stream", "join"]
